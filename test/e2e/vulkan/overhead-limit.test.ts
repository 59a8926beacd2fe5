import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { onDriver, systemDriver } from "../../support/vulkan/drivers.ts";

onDriver(systemDriver, (driver) => {
  const measured = (context, ...options) =>
    driver.play(
      context,
      ["each", ...Array.from({ length: 30 }, (_, index) => index + 1)],
      "--measure-overhead",
      ...options,
    );

  test("--measure-overhead says what --max-size has cost it", (context) => {
    const whole = statSync(measured(context).trace).size;
    const [early, late] = [whole >> 1, whole - 500].map((bytes) => {
      const { report, trace } = measured(context, "--max-size", bytes);
      expect(statSync(trace).size).toBeLessThanOrEqual(bytes);
      return report;
    });
    expect(early.warnings).toEqual([
      { code: "max-size", message: expect.stringMatching(/not run again, so no slowdown is known/) },
    ]);
    expect(late.kernels[0].launches).toBe(30);
    expect(late.warnings).toEqual([
      {
        code: "overhead-unknown",
        message: expect.stringMatching(/every launch is in the trace, but --max-size/),
      },
    ]);
  });
});
