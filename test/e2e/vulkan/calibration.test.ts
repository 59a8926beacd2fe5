import { expect, test } from "vitest";
import { expectTime, scratch, shader, uncalibratedCache } from "../../support/tools.ts";
import { findingCodes, onEachDriver } from "../../support/vulkan/drivers.ts";

onEachDriver((driver) => {
  const chosen = driver.isLavapipe ? [] : ["--device", driver.name];
  const json = (from, ...args) => JSON.parse(from.kclock([...args, "--json"]).stdout);

  test("calibration measures every clock, and a recording stores the result", () => {
    const own = driver.with(uncalibratedCache());
    const { devices } = json(own, "calibrate", ...chosen);
    expect(devices[0].clocks.length).toBeGreaterThan(0);
    for (const clock of devices[0].clocks) {
      expect(clock).toMatchObject({ hertzFrom: "measured", refusal: null });
      for (const value of [clock.hertz, clock.widthBits, clock.stepNs, clock.readNs])
        expect(value).toBeGreaterThan(0);
    }
    const { summary, timeline } = devices[0].probeCost;
    expect(summary.together.insideTicks).toBeGreaterThan(0);
    // A visit has two reads of the clock, and a zone holds about one of them.
    for (const { together } of [summary, timeline])
      expect(together.wholeTicks).toBeGreaterThan(together.insideTicks);
    const { report } = own.run(shader("tally.comp"), "--arg", "u32[1]=0", "--arg", "u32=0", "--arg", "u32=0");
    expect(report.devices[0].clocks).toEqual(devices[0].clocks);
    expect(report.devices[0].probeCost).toEqual(devices[0].probeCost);
  });

  if (!driver.isLavapipe) return;

  test("both clocks have 32 bits, and run at 1 GHz within 0.1%", { tags: "timed" }, () => {
    const { clocks } = json(driver.with({ KCLOCK_CACHE_DIR: scratch() }), "calibrate").devices[0];
    expect(clocks).toMatchObject([
      { scope: "device", widthBits: 32, widthFrom: "wrap" },
      { scope: "sub_group", widthBits: 32, widthFrom: "wrap" },
    ]);
    for (const { hertz } of clocks) expectTime(Math.abs(hertz / 1e9 - 1)).toBeLessThan(0.001);
  });

  test("before any calibration, `devices` lists the claims and nothing else", () => {
    const listed = json(driver.with({ KCLOCK_CACHE_DIR: scratch() }), "devices");
    const unknown = { widthBits: null, hertz: null, hertzFrom: null, stepNs: null, readNs: null };
    expect(Object.keys(listed)).toEqual(["devices"]);
    expect(listed.devices).toMatchObject([
      {
        api: "vulkan",
        clocks: [
          { scope: "device", ...unknown },
          { scope: "sub_group", ...unknown },
        ],
      },
    ]);
  });

  test("with only a sub-group clock there are durations, and no timeline", { tags: "timed" }, (context) => {
    const { report } = driver.odd("no-device-clock").with(uncalibratedCache()).play(context, ["each", 20]);
    expectTime(Math.abs(report.devices[0].clocks[0].hertz / 1e9 - 1)).toBeLessThan(0.05);
    expect(report.kernels).toMatchObject([
      { groups: 20, spanNs: null, concurrency: null, groupNs: { min: expect.any(Number) } },
    ]);
    expect(findingCodes(report.kernels[0])).toEqual(["no-common-timeline"]);
  });
});
