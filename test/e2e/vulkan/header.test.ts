/** The header's names in GLSL. */

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectIds, expectIncreasing, idCount } from "../../support/expected/readings.ts";
import { kernelFile } from "../../support/header/compilers.ts";
import { expectTime, scratchFile } from "../../support/tools.ts";
import { onEachDriver } from "../../support/vulkan/drivers.ts";

onEachDriver((driver) => {
  function wordsOf(...flags) {
    const output = scratchFile("words.bin");
    const count = 12 + 48 * 6 * 4 * idCount;
    driver.run(
      kernelFile("header.comp"),
      "--groups",
      "2,3,2",
      "--arg",
      `u64[${count}]=0`,
      "--save",
      `0=${output}`,
      ...flags,
    );
    const bytes = readFileSync(output);
    return Array.from({ length: count }, (_, index) => bytes.readBigUInt64LE(8 * index));
  }

  test("readings increase, differences survive a wrap, and ids are right", () => {
    const words = wordsOf();
    expectIncreasing(words.slice(0, 8), { scopes: 2, bits: 32, coarse: driver.isLavapipe ? -1 : 1 });
    expect(words.slice(8, 11)).toEqual([0n, 32n, 1n]);
    expectIds(words.slice(12), [2, 3, 2], [24, 2, 2]);
  });

  test("kc_wtime is the reading over the rate that the build gives", { tags: "timed" }, () => {
    const words = wordsOf("-DKC_TICKS_PER_SECOND=2e9");
    expectTime(Math.abs(2 * Number(words[8]) - Number(words[7]))).toBeLessThan(1e7);
  });
});
