/** Calibration against virtual clocks, whose true properties are known. */

import { describe, expect, test } from "vitest";
import { measureClocks, readsPerSample } from "../../src/clocks/measure.ts";
import { chooseClocks } from "../../src/planner/settings.ts";

/** A counter, as a function of the true time in nanoseconds. */
function counter({ hertz, bits = 64, step = 1, origin = 0n }) {
  return (ns) => BigInt.asUintN(bits, origin + BigInt(step * Math.floor((ns * hertz) / 1e9 / step)));
}

function measure(clocks, readNs = 20) {
  let [now, seed, launches, reads] = [0, 1, 0, 0];
  const jitter = (range) => {
    seed = (seed * 48271) % 2147483647;
    return (range * seed) / 2147483647;
  };
  /** Gives the last of some readings. */
  const read = (clock, count) => {
    now += count * readNs;
    reads += count;
    return clock(now, launches, reads);
  };
  const sampler = {
    sleep: (ms) => {
      now += ms * 1e6;
    },
    burst(count, isPadded) {
      const beforeNs = now;
      const samples = new Map(Object.keys(clocks).map((scope) => [scope, []]));
      launches++;
      now += 20_000 + jitter(60_000);
      for (let sample = 0; sample < count; sample++) {
        for (const [scope, pairs] of samples)
          pairs.push([read(clocks[scope], 1), read(clocks[scope], readsPerSample - 1)]);
        now += 7.3 * (sample % 16) + jitter(5) + (isPadded ? 10_000 : 0);
      }
      now += 20_000 + jitter(60_000);
      return { beforeNs, afterNs: now, samples };
    },
  };
  const measured = measureClocks(Object.keys(clocks), sampler);
  return {
    ...Object.fromEntries(measured.map((clock) => [clock.scope, clock])),
    measured,
    seconds: now / 1e9,
  };
}

const epoch = 1_800_000_000_000_000_000n;
const errorOf = (value, truth) => Math.abs(value / truth - 1);

test.for([25e6, 27e6, 99.81e6, 100e6, 1e9])("a steady clock of %d Hz", (hertz) => {
  const { device, seconds } = measure({ device: counter({ hertz, origin: epoch }) });
  expect(device).toMatchObject({ widthBits: 64, hertzFrom: "measured", stepTicks: 1 });
  expect(errorOf(device.hertz, hertz)).toBeLessThan(2e-4);
  expect(errorOf(device.readNs, 20)).toBeLessThan(0.02);
  expect(seconds).toBeLessThan(1);
});

test.for([10, 32, 256, 1024])("readings in steps of %i ns", (step) => {
  const { device } = measure({ device: counter({ hertz: 1e9, step, origin: epoch }) }, 50);
  expect(device.stepTicks).toBe(step);
  expect(errorOf(device.readNs, 50)).toBeLessThan(0.05);
});

describe("width", () => {
  test.for([0n, 1n << 30n, (1n << 32n) - 5000n])(
    "32 bits of nanoseconds from %s are seen to wrap",
    (origin) => {
      const { device } = measure({ device: counter({ hertz: 1e9, bits: 32, origin }) });
      expect(device).toMatchObject({ widthBits: 32, widthFrom: "wrap" });
      expect(errorOf(device.hertz, 1e9)).toBeLessThan(2e-4);
    },
  );

  test("a wide counter that has only just started is not taken for a narrow one", () => {
    expect(measure({ device: counter({ hertz: 1e9 }) }).device.widthBits).toBe(64);
  });

  test("a wrap that is too far off is not waited for, and only the guaranteed bits are claimed", () => {
    const { device, seconds } = measure({ device: counter({ hertz: 25e6 }) });
    expect(device).toMatchObject({ widthBits: 32, widthFrom: "guarantee" });
    expect(seconds).toBeLessThan(1);
  });

  test("20 bits of cycles are found, and zones then use the steady clock", () => {
    const { sub_group, measured } = measure({
      device: counter({ hertz: 100e6, origin: epoch }),
      sub_group: counter({ hertz: 2.5e9, bits: 20 }),
    });
    expect(sub_group.widthBits).toBe(20);
    expect(errorOf(sub_group.hertz, 2.5e9)).toBeLessThan(1e-3);
    expect(chooseClocks(measured)).toEqual({ clocks: { cycle: "device", steady: "device" }, cycleBits: 64 });
  });
});

test("a cycle counter with another origin on each unit gets its rate from within launches", () => {
  const sub_group = (ns, launch) => counter({ hertz: 1.755e9, origin: BigInt(1 + (launch % 7)) << 40n })(ns);
  expect(
    errorOf(
      measure({ device: counter({ hertz: 1e9, step: 32, origin: epoch }), sub_group }).sub_group.hertz,
      1.755e9,
    ),
  ).toBeLessThan(1e-3);
  expect(errorOf(measure({ sub_group }).sub_group.hertz, 1.755e9)).toBeLessThan(0.005);
});

test("a device clock that changes its rate gets none", () => {
  const { device } = measure({ device: (ns) => epoch + BigInt(Math.round(ns + (ns * ns) / 2e8)) });
  expect([device.hertz, device.hertzFrom, device.stepNs]).toEqual([null, null, null]);
});

describe("calibration refuses, and ends on,", () => {
  test.for([
    ["a clock that is always 0", () => 0n, "same reading"],
    ["a clock that is constant", () => epoch, "same reading"],
    ["a clock that counts its own reads", (_, __, reads) => BigInt(reads), "counts its own reads"],
    ["a clock that counts launches", (_, launch) => BigInt(launch), "stands still"],
  ])("%s", ([, broken, reason]) => {
    const { device, sub_group, measured } = measure({
      device: broken,
      sub_group: counter({ hertz: 1e9, origin: epoch }),
    });
    expect(device).toMatchObject({ hertz: null, refusal: expect.stringContaining(reason) });
    expect(sub_group.refusal).toBeNull();
    expect(chooseClocks(measured).clocks).toEqual({ cycle: "sub_group", steady: null });
    expect(chooseClocks([device])).toBeNull();
  });
});
