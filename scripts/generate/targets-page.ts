/** `docs/reference/targets.md`, from the table of targets. */

import { clockScopes, counters, rateSources, targetFamilies } from "../../src/clocks/targets.js";

/** Aligned as the formatter would. */
function table(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (cells: readonly string[]) =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  return [rows[0], widths.map((width) => "-".repeat(width)), ...rows.slice(1)].map(line).join("\n");
}

const code = (text: string) => `\`${text}\``;

export function targetsPage(): string {
  const scopes = table([
    ["Target", ...clockScopes.map(code)],
    ...targetFamilies.map(({ title, clocks }) => [
      title,
      ...clockScopes.map((scope) => (clocks[scope] ? code(counters[clocks[scope]].instruction) : "none")),
    ]),
  ]);
  const facts = table([
    ["Counter", "Bits", "Steady", "Rate"],
    ...Object.values(counters).map(({ instruction, widthBits, isSteady, rate }) => [
      code(instruction),
      isSteady === null ? `at least ${widthBits}` : `${widthBits}`,
      isSteady === null ? "the driver decides" : isSteady ? "yes" : "no",
      rateSources[rate],
    ]),
  ]);
  const names = targetFamilies.map(({ title, names }) => `- ${title}: ${names.map(code).join(" ")}`);
  return `# Targets

<!-- Generated from src/clocks/targets.ts by \`npm run generate\`. -->

Which counter [the header](header.md) reads for each scope, and what [\`check\` and \`lower\`](lowering.md) hold a module to.

${scopes}

From gfx11 on, each SIMD has a cycle counter of its own and a work-group spans several, so \`work_group\` is the steady
counter there.

## Counters

${facts}

- A steady counter keeps its rate when the core clock changes. The others count cycles, and their origin differs from
  unit to unit.
- Twenty bits wrap in 0.42 ms at 2.5 GHz, and 32 bits of nanoseconds in 4.3 s.
- AMD's boards, not its chips, set the steady rate: 25, 27 and 100 MHz all occur.
- \`rdtsc\` is steady, and shared by the cores, where Linux shows the flags \`constant_tsc\` and \`nonstop_tsc\`.

## Names for \`--target\`

${names.join("\n")}

Suffixes that leave the clocks as they are may stay, as in \`sm_90a\` and \`gfx90a:xnack-\`.
`;
}
