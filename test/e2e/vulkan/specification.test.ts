/** What Vulkan allows, and few programs or drivers do. */

import { expect, test } from "vitest";
import { built, glsl, need, system } from "../../support/tools.ts";
import {
  host,
  launchesIn,
  newLavapipe,
  onDriver,
  systemDriver,
  validation,
} from "../../support/vulkan/drivers.ts";

/** The program's result must be 32 for each of the `groups`. */
function play(driver, scenario, groups, module = host(scenario)[2]) {
  const recorded = driver.record([built("vulkan-corners", "-l:libvulkan.so.1"), scenario, module]);
  expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, `0=${32 * groups} \n`]);
  return {
    ...recorded,
    groups: launchesIn(recorded.trace).map((launch) => launch.groups),
    reasons: recorded.report.skipped.map(({ reason }) => reason),
  };
}

/** An atomic of the program's own would need device scope too. */
const withoutAtomics = () =>
  system.compile(
    glsl(
      "layout(binding = 0) buffer B { uint cells[]; }; void main() { if (gl_WorkGroupID.x == 0) cells[0] = 96; }",
    ),
  );

onDriver(systemDriver.isLavapipe ? newLavapipe : systemDriver, (driver) => {
  test.for(["core-memory-model", "memory-model"])(
    "a twin is valid where the program has the Vulkan memory model without device scope: %s",
    (scenario, context) => {
      need(context, validation.missing);
      const recorded = play(driver.with(validation.env), scenario, 3, withoutAtomics());
      expect([validation.messagesIn(recorded), recorded.groups]).toEqual([[], [3]]);
    },
  );
});

if (systemDriver.isLavapipe) {
  onDriver(systemDriver, (driver) => {
    test("with that memory model on a device that has no device scope, kernels are skipped", () => {
      const { reasons } = play(driver.odd("no-device-scope"), "memory-model", 3, withoutAtomics());
      expect(reasons).toEqual([expect.stringContaining("vulkanMemoryModelDeviceScope")]);
    });

    test("a dispatch runs the pipeline that a secondary command buffer left bound, and is counted", () => {
      expect(play(driver, "inherits", 3 + 2 * 5)).toMatchObject({
        groups: [3],
        report: {
          warnings: [{ code: "launches-unseen", message: expect.stringMatching(/lacks 1 launch .*inherit/) }],
        },
      });
    });

    test("a handle that stands for several pipelines keeps its twin until the last is destroyed", () => {
      expect(play(driver.odd("one-handle"), "equal-pipelines", 3 + 5).groups).toEqual([3, 5]);
    });

    test("the module beside a pipeline's binary is not taken for its code", () => {
      expect(play(driver, "from-binary", 3).reasons).toEqual([expect.stringContaining("driver's binary")]);
    });
  });
}
