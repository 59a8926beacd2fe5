/** The header's rates, steps and seconds, on a virtual clock. */

import { beforeAll, describe, expect, test } from "vitest";
import { numbersFrom } from "../support/expected/readings.ts";
import { kernelFile, program } from "../support/header/compilers.ts";

function onVirtualClock(...flags) {
  let built: string;
  beforeAll(() => {
    built = program(["gcc", "-std=c99", ...flags, kernelFile("virtual-clock.c")]);
  });
  return ({ first = 1000n, step = 1, perRead = 0, perSecond = 0, bits = 64 }) =>
    numbersFrom([built, first, step, perRead, perSecond, bits]);
}

describe.runIf(process.arch === "x64")("with a known rate of 1 GHz", () => {
  const on = onVirtualClock("-DKNOWN_HERTZ=1000000000");

  test.for([32, 256, 1024])(
    "the tick is a step of %d ns, whether reads are faster or slower than it",
    (step) => {
      for (const perRead of [7, 1500]) expect(on({ step, perRead }).tick).toEqual([step / 1e9]);
    },
  );

  test("a clock that stands still has no tick, and the search ends", () => {
    expect(on({}).tick).toEqual([NaN]);
  });

  test("readings near 1.8e18 that differ by 32 are 32 ns apart, not 0 or 256", () => {
    const { between, tick } = on({ first: 1_800_000_000_000_000_000n, step: 32, perRead: 32 });
    expect(Math.abs(between[0] - 32e-9)).toBeLessThan(8e-9);
    expect(tick).toEqual([32e-9]);
  });

  test("the tick is never finer than the doubles that hold the time", () => {
    expect(on({ first: 1_000_000_000_000_000_000n, perRead: 1 }).tick[0]).toBeGreaterThan(119e-9);
  });

  test("hilo readings (0xffffffff, 0) and (0, 1) are 1 tick apart", () => {
    expect(on({}).carry).toEqual([1, 0]);
  });
});

describe.runIf(process.arch === "x64")("with no known rate", () => {
  const on = onVirtualClock();

  test("seconds are NaN", () => {
    expect(on({ perSecond: 1e9 })).toMatchObject({ between: [NaN], tick: [NaN] });
  });

  test.for([
    { perSecond: 25e6 },
    { perSecond: 99.81e6 },
    { perSecond: 1e9, step: 1024 },
    { perSecond: 1e9, bits: 32, first: 2n ** 32n - 3_000_000n },
  ])("the rate of %o is measured within 0.02%%", (clock) => {
    expect(Math.abs(on(clock).hertz[0] / clock.perSecond - 1)).toBeLessThan(0.0002);
  });

  test.for([
    ["stands still", {}],
    ["counts its own reads", { perRead: 1 }],
  ])("a clock that %s gets no rate", ([, clock]) => {
    expect(on(clock).hertz).toEqual([NaN]);
  });
});
