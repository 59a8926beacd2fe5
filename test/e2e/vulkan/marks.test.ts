/** `KC_MARK` and `KC_KEEP` in shaders. */

import { expect, test } from "vitest";
import { checkMarks } from "../../support/expected/marks.ts";
import { shader, system } from "../../support/tools.ts";
import { onEachDriver, systemDriver } from "../../support/vulkan/drivers.ts";

onEachDriver((driver) => {
  function expectMarks(transform, timeline) {
    const module = transform(system.compile(shader("marks.comp"), "-g"));
    const kernel = checkMarks((...args) => driver.run(module, ...args).trace, timeline);
    if (!driver.isLavapipe) return;
    // Only the older lavapipe runs a branch that no lane takes.
    const untaken = kernel.findings.filter(({ code }) => code === "untaken-probes");
    expect(untaken.map(({ message }) => /probes of (.*) even/.exec(message)[1])).toEqual(
      driver === systemDriver ? ['"first"'] : [],
    );
    // Their cost cannot be taken out there.
    expect(kernel.correctedTotalNs === null).toBe(driver === systemDriver);
  }

  test("marks are counted", () => expectMarks((file) => file, false));

  test("optimised and in a timeline, marks are instants, and kept work stays in its zone", {
    tags: "timed",
  }, () => {
    expectMarks(system.optimise, true);
  });
});
