/** Random OpenCL C with every probe in, against a simulation. `KCLOCK_TEST_SEEDS=100` tries more of it. */

import { expect, test } from "vitest";
import { Part, partOf } from "../../../src/records/layout.ts";
import { intelCpu, openclRuntimes, pocl7, runKernel } from "../../support/opencl/runtimes.ts";
import {
  allSites,
  edit,
  includeFlag,
  kernelIn,
  labelOfSite,
  macrosOn,
  partedSites,
  runEdited,
} from "../../support/opencl/sources.ts";
import { randomKernel, type Statement } from "../../support/random/kernel.ts";
import { writeOpenclC } from "../../support/random/opencl.ts";
import { simulate } from "../../support/random/simulate.ts";
import { describeEach, hasCpuFlag, need, scratchFile } from "../../support/tools.ts";

// PoCL 3.1 takes minutes to compile some of the others. Without the way round its fault, 7.1 miscompiles the first.
const { KCLOCK_TEST_SEEDS } = process.env;
const seeds = KCLOCK_TEST_SEEDS
  ? Array.from({ length: Number(KCLOCK_TEST_SEEDS) }, (_, seed) => seed)
  : [4, 7, 9];
const [groups, groupSize, rounds] = [12, 16, 3];
const input = Uint32Array.from({ length: groups * groupSize }, (_, index) => index);
const launch = {
  kernel: "outer",
  count: input.length,
  global: [input.length],
  local: [groupSize],
  numbers: [rounds],
  options: `${includeFlag} -cl-std=CL3.0`,
};

/** The sites among some statements that no decision of a single work-item leads to. */
function uniformSites(block: readonly Statement[]): Statement[] {
  return block.flatMap((statement) => {
    if (statement.kind === "zone") return [statement, ...uniformSites(statement.body)];
    if (statement.kind === "loop")
      return [statement, ...(statement.on === "u" ? uniformSites(statement.body) : [])];
    if ("cases" in statement) return statement.on === "u" ? statement.cases.flatMap(uniformSites) : [];
    return statement.kind === "call" || statement.kind === "barrier" ? [statement] : [];
  });
}

async function prepare(seed: number, stream: "work_group" | "sub_group", macros = {}) {
  const routines = randomKernel(seed, { overlaps: seed % 3 === 1 });
  const { code, lines, withGoto } = writeOpenclC(routines, groupSize, seed);
  const program = await edit(code, {
    stream,
    macros,
    wrapsGroups: "POCL_DEVICE_ADDRESS_BITS" in macros,
    electsLanes: true,
    choice: allSites,
    timeline: seed % 4 >= 2,
    options: launch.options,
  });
  const { sites, problems, notes } = kernelIn(program, "outer");
  expect(problems).toEqual([]);
  const labelOf = (statement) => {
    const label = lines.has(statement) ? `${statement.kind}:${lines.get(statement)}` : statement.name;
    return sites.some((site) => labelOfSite(site) === label) ? label : undefined;
  };
  const apart = partedSites(kernelIn(program, "outer")).map(labelOfSite);
  const isParted = (statement) => apart.includes(labelOf(statement));
  const predict = (subGroupSize: number, options: object = stream === "work_group" ? { isParted } : {}) => {
    const { output, visits } = simulate(routines, {
      input,
      groupSize,
      subGroupSize,
      rounds,
      labelOf,
      ...options,
    });
    return { output: [...output].map(BigInt), visits };
  };
  return { routines, withGoto, code, program, notes, labelOf, isParted, predict };
}

const sum = (counts: Record<string, number>) => Object.values(counts).reduce((a, b) => a + b, 0);

describeEach("work-groups on %s", openclRuntimes, (runtime) => {
  test.for(seeds)("random kernel %i computes and counts as predicted", async (seed) => {
    const { code, program, predict } = await prepare(seed, "work_group", macrosOn(runtime));
    const predicted = predict(groupSize);
    // PoCL 7.1's usual compiler gets some of these kernels wrong as they are, such as the first work-item of 9 on
    // some schedules. Probes make it take its other compiler unasked.
    const env = { ...runtime.env, ...(runtime === pocl7 && { POCL_WORK_GROUP_METHOD: "cbs" }) };
    expect(runKernel({ ...runtime, env }, scratchFile("plain.cl", code), launch), "without probes").toEqual(
      predicted.output,
    );
    const { output, visits, streams, zones } = runEdited(runtime, program, launch);
    expect({ output, visits }).toEqual(predicted);
    // Only the layer can time a bare kernel.
    const timed = kernelIn(program, "outer").entry.startsWith("kclockBare") ? 0 : groups;
    const begun = zones.filter(([tag]) => [Part.whole, Part.opening].some((part) => part === partOf(tag)));
    expect([streams.length, begun.length]).toEqual([timed, seed % 4 >= 2 ? sum(visits) : 0]);
  });
});

test.for(seeds)(
  "sub-groups of random kernel %i compute and count as predicted",
  { tags: "full" },
  async (seed, context) => {
    need(context, intelCpu.missing);
    const { program, notes, predict } = await prepare(seed, "sub_group");
    expect(notes).toEqual([]);
    // For AVX-512, these take twice as long to compile.
    const env = { ...intelCpu.env, ...(hasCpuFlag("avx512f") && { CL_CONFIG_CPU_TARGET_ARCH: "core-avx2" }) };
    const { output, visits, streams } = runEdited({ ...intelCpu, env }, program, launch);
    expect({ output, visits }).toEqual(predict(input.length / streams.length));
  },
);

test("in many random kernels, what gets barriers is what whole work-groups do", async () => {
  for (let seed = 0; seed < 10 * seeds.length; seed++) {
    const { routines, withGoto, labelOf, isParted, predict } = await prepare(seed, "work_group");
    const together = { labelOf: (statement) => (isParted(statement) ? undefined : labelOf(statement)) };
    const byGroups = Object.entries(predict(groupSize, together).visits).map(([path, count]) => [
      path,
      count * groupSize,
    ]);
    expect(predict(1, together).visits, `seed ${seed}`).toEqual(Object.fromEntries(byGroups));
    // Work-items that leave a loop by `goto`, each in its own time, do not meet at the loop's end.
    const isDue = (site) => !(withGoto.has(site) && site.on === "x");
    expect(
      uniformSites(routines[1].body).filter((site) => isDue(site) && !together.labelOf(site)),
      `seed ${seed}`,
    ).toEqual([]);
  }
});
