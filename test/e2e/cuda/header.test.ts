/** NVIDIA's clocks and registers. Without such a GPU the program is only built; `check:gpu` runs it. */
// @module-tag full

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectAgreement, expectIds, expectIncreasing, wordsFrom } from "../../support/expected/readings.ts";
import {
  compiled,
  cudaTool,
  includeFlag,
  kernelFile,
  missingCuda,
  nvidia,
} from "../../support/header/compilers.ts";
import { execute, expectTime, need } from "../../support/tools.ts";

/** Where `check:gpu` wants the figures. Without the compiler it must fail, not skip. */
const results = process.env.KCLOCK_TEST_CUDA;
const noGpu = 77;
function program() {
  // PTX for the oldest target serves every later GPU.
  const target = `-arch=${nvidia[0]}`;
  return compiled([
    cudaTool("nvcc"),
    target,
    "-O2",
    "--Werror=all-warnings",
    includeFlag,
    kernelFile("run-cuda.cu"),
  ]);
}

test("a CUDA program with a session builds and links", (context) => {
  if (!results) need(context, missingCuda("nvcc"));
  expect([0, noGpu]).toContain(execute([program()]).status);
});

test.runIf(results)("the header's clocks, ids and registers are right on the GPU", { tags: "timed" }, () => {
  const printed = wordsFrom([program()]);
  const { readings, tick, agreement } = printed;
  writeFileSync(join(results, "clocks.txt"), `readings ${readings}\ntick ${tick}\nagreement ${agreement}\n`);
  expectIncreasing(printed.readings, { coarse: 2 });
  expectIds(printed.ids, [2, 3, 2], [24, 2, 2]);
  expect(printed.registers).toEqual(Array(12).fill(0n));
  expect(BigInt(new Set(printed.units).size)).toBe(printed.unit_count[0]);
  expect(printed.second_grid[0]).toBeGreaterThan(printed.first_grid[0]);
  expectTime(printed.tick[0] >= 1e-9 && printed.tick[0] < 2e-6, `${printed.tick}`).toBe(true);
  expectAgreement(printed.agreement);
});
