/** Where the OpenCL C editor ends a `KC_ZONE`. Each barrier shows which zones are open at its place. */

import { expect, test } from "vitest";
import { allSites, edit, kernelIn } from "../support/opencl/sources.ts";
import { missingCommand, need } from "../support/tools.ts";

test.for([
  ["its block", '{ KC_ZONE("a"); B; } B;', ["a", ""]],
  ["a body without braces", 'if (n) KC_ZONE("a"); B;', [""]],
  ["a block that always breaks", 'do { KC_ZONE("a"); B; break; } while (n); B;', ["a", ""]],
  ["a block that always returns", 'if (n) { KC_ZONE("a"); KC_ZONE("b"); B; return; } B;', ["a b", ""]],
  ["a block that a goto leaves", '{ KC_ZONE("a"); goto in; in: B; goto out; } out: B;', ["a", ""]],
  [
    "its turn, and not with a switch",
    'while (n--) { KC_ZONE("a"); switch (n) { case 1: break; } B; } B;',
    ["a", ""],
  ],
])("a KC_ZONE ends with %s", async ([, body, expected], context) => {
  need(context, missingCommand("clang-15"));
  const code = `#include <kclock/kclock.h>\nkernel void k(int n) { ${body.replaceAll("B;", "barrier(0);\n")} }`;
  const { sites, nodes, problems } = kernelIn(await edit(code, { choice: allSites }), "k");
  const around = ({ parent }) => (parent < 0 ? [] : [...around(nodes[parent]), sites[nodes[parent].site]]);
  const barriers = nodes.filter(({ site }) => sites[site].kind === "barrier");
  const zonesAround = barriers
    .toSorted((a, b) => sites[a.site].line - sites[b.site].line)
    .map((node) =>
      around(node)
        .flatMap(({ kind, name }) => (kind === "zone" ? [name] : []))
        .join(" "),
    );
  expect([zonesAround, problems, nodes.some(({ overlaps }) => overlaps)]).toEqual([expected, [], false]);
});
