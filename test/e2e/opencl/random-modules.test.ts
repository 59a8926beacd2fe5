/** Random kernels as SPIR-V with every probe in, against a simulation. `KCLOCK_TEST_SEEDS=100` tries more. */
// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { missingLlvm, spirv } from "../../support/header/lowering.ts";
import { intelCpu, pocl7 } from "../../support/opencl/runtimes.ts";
import { labelOfSite, partedSites } from "../../support/opencl/sources.ts";
import { probed, runTwin, translated } from "../../support/opencl/twins.ts";
import { randomKernel } from "../../support/random/kernel.ts";
import { writeModule } from "../../support/random/module.ts";
import { simulate } from "../../support/random/simulate.ts";
import { need } from "../../support/tools.ts";

/** PoCL 7.1 miscompiles the probes of the first three, unless they steer it away from its usual compiler. */
const seeds = [
  8,
  15,
  18,
  5,
  ...Array.from({ length: Number(process.env.KCLOCK_TEST_SEEDS ?? 0) }, (_, at) => 19 + at),
];
const [groups, groupSize, rounds] = [12, 16, 3];
const input = Uint32Array.from({ length: groups * groupSize }, (_, index) => index);
const launch = {
  kernel: "random",
  count: input.length,
  global: [input.length],
  local: [groupSize],
  numbers: [rounds],
};

/** A kernel that has no barrier of its own takes another way through a CPU runtime's compiler. */
function removeBarriers(block): void {
  for (const statement of block) {
    if (statement.kind === "barrier") statement.kind = "step";
    for (const inner of statement.cases ?? [statement.body ?? []]) removeBarriers(inner);
  }
}

describe.for([pocl7, intelCpu])("on $name", (runtime) => {
  beforeEach((context) => need(context, missingLlvm || spirv.missing || runtime.missing));

  test.for(seeds)("random kernel %i computes and counts as predicted", (seed) => {
    const level = seed % 3 === 2 ? "-O0" : "-O2";
    const routines = randomKernel(seed);
    if (seed % 2 === 0) removeBarriers(routines);
    const { file, lines } = writeModule(routines, groupSize);
    const labelOf = (statement) => lines.has(statement) && `${statement.kind}:${lines.get(statement)}`;
    const module = translated(file, level, "-gline-tables-only");
    const program = probed(module, { probes: ["all"], maxSites: 256, timeline: true });
    const apart = partedSites(program.kernels.get("random")).map(labelOfSite);
    const { output, visits } = simulate(routines, {
      input,
      groupSize,
      subGroupSize: groupSize,
      rounds,
      labelOf,
      isParted: (statement) => apart.includes(labelOf(statement)),
    });
    const expected = [...output].map(BigInt);
    expect(
      runTwin(runtime, probed(module, { wrapsGroups: runtime === pocl7 }), launch).output,
      "life only",
    ).toEqual(expected);
    const twin = runTwin(runtime, program, launch);
    expect(twin.output, "all probes").toEqual(expected);
    expect(twin.zones).toHaveLength(twin.nodes.reduce((sum, { count }) => sum + count, 0));
    expect(twin.nodes).toContainEqual(
      expect.objectContaining({ path: "/together() in random", count: groups }),
    );
    // An optimiser skips the loops that have no turns, and moves code among lines.
    if (level !== "-O0") return;
    for (const [statement, line] of lines) {
      const timed = twin.nodes.filter((node) => node.kind === statement.kind && node.line === line);
      const paths = Object.keys(visits).filter((path) => path.endsWith(`/${labelOf(statement)}`));
      const [counted, predicted] = [timed.map(({ count }) => count), paths.map((path) => visits[path])].map(
        (counts) => counts.reduce((a, b) => a + b, 0),
      );
      if (timed.length > 0) expect(counted, labelOf(statement)).toBe(predicted);
    }
  });
});
