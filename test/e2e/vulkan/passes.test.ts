/** Dispatches in and around render passes, and others that the layer cannot put its copies around. */

import { join } from "node:path";
import { expect, test } from "vitest";
import { conda } from "../../../scripts/tools.js";
import { built, need } from "../../support/tools.ts";
import {
  host,
  launchesIn,
  newLavapipe,
  onDriver,
  systemDriver,
  validation,
} from "../../support/vulkan/drivers.ts";

const passes = (scenario) => [built("vulkan-passes", "-l:libvulkan.so.1"), scenario, host(scenario)[2]];

/** The program's result must be 32 for each of its `allGroups`. */
function play(driver, command, allGroups, ...options) {
  const recorded = driver.record(command, ...options);
  expect([recorded.status, recorded.stdout], recorded.stderr).toEqual([0, `0=${32 * allGroups} \n`]);
  expect(recorded.report.defects.unmatched).toBe(0);
  return {
    groups: launchesIn(recorded.trace).map((launch) => launch.groups),
    warnings: recorded.report.warnings.map(({ message }) => message),
    faults: validation.messagesIn(recorded),
  };
}

onDriver(systemDriver.isLavapipe ? newLavapipe : systemDriver, (driver) => {
  const checked = driver.with(validation.env);

  test.for([
    ["across-calls", [3, 5]],
    ["neighbours", [2, 2]],
    ["secondaries-twice", [5, 5]],
    ["primaries-twice", [5, 5]],
  ])(
    "nothing is put into a suspended pass, and every launch is recorded: %s",
    ([scenario, groups], context) => {
      need(context, validation.missing);
      const played = play(checked, passes(scenario), groups[0] + groups[1]);
      expect(played).toEqual({ groups, warnings: [], faults: [] });
    },
  );

  test("nothing is put into a suspended pass in the second run of --measure-overhead", (context) => {
    need(context, validation.missing);
    const played = play(checked, passes("across-calls"), 8, "--measure-overhead");
    expect(played).toEqual({ groups: [3, 5], warnings: [], faults: [] });
  });

  test("two runs of a dispatch that no copy can part are counted", (context) => {
    need(context, validation.missing);
    expect(play(checked, passes("no-room-between"), 11)).toEqual({
      groups: [5],
      warnings: [expect.stringMatching(/lacks 2 launches .*suspended/)],
      faults: [],
    });
  });

  test.runIf(driver.isLavapipe)(
    "secondaries that need no copies reach the driver in the program's calls",
    () => {
      const { stderr } = driver.odd("inherits").record(passes("only-passes"));
      expect(stderr.match(/(?<=^executes )\d+/gm)).toEqual(["3", "2", "2"]);
    },
  );

  test.runIf(driver.isLavapipe)("dispatches inside a pass are counted, over all processes", () => {
    const twice = ["sh", "-c", '"$@" >/dev/null && "$@"', "sh", ...passes("inside")];
    expect(play(driver, twice, 16)).toMatchObject({
      groups: [3, 3, 3, 3],
      warnings: [expect.stringMatching(/lacks 4 launches .*inside a render pass/)],
    });
  });

  test.runIf(driver.isLavapipe)("commands that the device generates are counted", () => {
    const program = built(
      "vulkan-generated",
      `-I${join(conda.vulkan.prefix, "include")}`,
      "-l:libvulkan.so.1",
    );
    expect(play(driver, [program, host("each")[2]], 8)).toMatchObject({
      groups: [3],
      warnings: [expect.stringMatching(/1 call of vkCmdExecuteGeneratedCommands/)],
    });
  });
});
