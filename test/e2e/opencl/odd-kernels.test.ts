/**
 * Kernels with odd control flow compute the same alone, recorded, and with every probe in.
 * `KCLOCK_TEST_SEEDS=300` tries more of them.
 */

import { describe, expect, test } from "vitest";
import { missingLlvm } from "../../support/header/lowering.ts";
import { intelCpu, openclRuntimes, pocl7 } from "../../support/opencl/runtimes.ts";
import { includeFlag } from "../../support/opencl/sources.ts";
import { translated } from "../../support/opencl/twins.ts";
import { oddKernel, oddPrelude } from "../../support/random/odd-kernel.ts";
import {
  built,
  describeEach,
  execute,
  kclock,
  need,
  reportOf,
  scratch,
  scratchFile,
} from "../../support/tools.ts";

const fullSwitch = `kernel void full_switch(global uint* out, uint n) {
  uint picked = 0;
  switch ((LANE + n) & 3) {
    case 0: picked = 1; break;
    case 1: picked = SHARED(0) - 1000; break;
    case 2: picked = 9; break;
    case 3: picked = SHARED(1) - 997; break;
  }
  for (uint turn = 0; turn < n; turn++) picked += SHARED(turn) - 1000 - turn;
  MINE = picked;
}\n`;

const jumpIntoLoop = `kernel void jump_into_loop(global uint* out, uint n) {
  uint sum = 0;
  if (n == 4) goto middle;
  do {
    sum++;
  middle:
    sum += 2;
  } while (sum < 140);
  for (uint turn = 0; turn < n; turn++) sum += SHARED(turn) - 1000 - turn;
  MINE = sum;
}\n`;

/**
 * A barrier at entry and exit, a branch there, or a site makes one PoCL or the other get each of these wrong. PoCL 7.1
 * gets the last wrong by itself, and a recording must not hide that.
 */
const hardSeeds = [2, 5, 11, 13, 19, 50];
/** PoCL 7.1's usual compiler gets this one wrong by itself, and sites make it take the other, which gets it right. */
const mendedBySites = "k152:1,1";
const batchSize = 15;
const { KCLOCK_TEST_SEEDS } = process.env;
const seeds = KCLOCK_TEST_SEEDS ? [...Array(Number(KCLOCK_TEST_SEEDS)).keys()] : hardSeeds;
const batches = seeds.flatMap((_, at) => (at % batchSize === 0 ? [seeds.slice(at, at + batchSize)] : []));

/** Some leave a runtime with a remainder that it cannot vectorise. */
const groupSizes = ["16,1", "7,3", "1,1", "64,1", "16,1"];

const languages = [
  { language: "OpenCL C", runtimes: openclRuntimes, missing: false, compile: (file) => file },
  {
    language: "SPIR-V",
    runtimes: openclRuntimes.filter((runtime) => [pocl7, intelCpu].includes(runtime)),
    missing: missingLlvm,
    compile: (file) =>
      translated(file, "-O0", ...includeFlag.split(" "), "-DKC_DISABLE", "-DTRAP=__builtin_unreachable()"),
  },
];

/** A compiler that does not end is stopped. */
const command = (file, launches) => [
  "prlimit",
  "--cpu=60",
  built("opencl-each", "-lOpenCL"),
  file,
  includeFlag,
  ...launches,
];
const linesOf = ({ stdout }) => stdout.split("\n").slice(0, -1);

/** The line of each launch that the runtime survives without kclock. PoCL does not survive them all. */
function runAlone({ env }, file, launches: string[]): Map<string, string> {
  const results = new Map();
  for (let rest = launches; rest.length > 0; ) {
    const lines = linesOf(execute(command(file, rest), { env, cwd: scratch() }));
    for (const [at, line] of lines.entries()) results.set(rest[at], line);
    rest = rest.slice(lines.length + 1);
  }
  return results;
}

/** Requires the same results, and every work-group of every kernel. Gives the kernels of the report. */
function expectSameRecorded({ env }, file, alone: Map<string, string>, ...options) {
  const trace = scratchFile("trace.kct");
  const run = kclock(["record", ...options, "-o", trace, "--", ...command(file, alone.keys())], { env });
  expect(linesOf(run), run.stderr).toEqual([...alone.values()]);
  const { kernels, skipped } = reportOf(trace);
  expect(skipped).toEqual([]);
  expect(kernels.map(({ groups }) => groups)).toEqual(Array(alone.size).fill(8));
  return kernels;
}

describe.for(languages)("in $language", ({ runtimes, missing, compile }) => {
  describeEach("on %s", runtimes, (runtime) => {
    test.for(batches.map((batch) => ({ batch, first: batch[0] })))(
      "kernels from seed $first on keep their results",
      ({ batch }, context) => {
        need(context, missing);
        const kernels = batch.map(oddKernel);
        const code = [oddPrelude, fullSwitch, jumpIntoLoop, ...kernels.map((kernel) => kernel.code)].join("");
        const file = compile(scratchFile("odd.cl", code));
        const named = batch === batches[0] ? ["full_switch:16,1", "jump_into_loop:16,1"] : [];
        const random = kernels.map(({ name }, at) => `${name}:${groupSizes[batch[at] % groupSizes.length]}`);
        const alone = runAlone(runtime, file, [...named, ...random]);
        expect(alone.size).toBeGreaterThan(batch.length / 2);
        if (named.length > 0) {
          expect(alone.get(named[0])).toMatch(/^full_switch( 0 9 4 1)+$/);
          expect(alone.get(named[1])).toMatch(/^jump_into_loop( 141)+$/);
        }
        expectSameRecorded(runtime, file, alone);
        if (runtime === pocl7 && alone.has(mendedBySites))
          alone.set(mendedBySites, runAlone(intelCpu, file, [mendedBySites]).get(mendedBySites));
        expectSameRecorded(runtime, file, alone, "--probes", "all");
      },
    );
  });
});
