/** The generated parts of `docs/reference/clock-header.md`, from the table of targets. */

import { clockScopes, counters, rateSources, targetFamilies } from "../../src/clocks/targets.js";
import { code, table } from "./markdown.js";

export const targetTables = {
  scopes: table([
    ["Target", ...clockScopes.map(code)],
    ...targetFamilies.map(({ title, clocks }) => [
      title,
      ...clockScopes.map((scope) => (clocks[scope] ? code(counters[clocks[scope]].instruction) : "none")),
    ]),
  ]),
  counters: table([
    ["Counter", "Bits", "Steady", "Rate"],
    ...Object.values(counters).map(({ instruction, widthBits, isSteady, rate }) => [
      code(instruction),
      isSteady === null ? `at least ${widthBits}` : `${widthBits}`,
      isSteady === null ? "the driver decides" : isSteady ? "yes" : "no",
      rateSources[rate],
    ]),
  ]),
  names: targetFamilies.map(({ title, names }) => `- ${title}: ${names.map(code).join(" ")}`).join("\n"),
};
