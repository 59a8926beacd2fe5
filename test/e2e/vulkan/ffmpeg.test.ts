// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { conda } from "../../../scripts/tools.js";
import { diff } from "../../../src/analysis/diff/diff.ts";
import {
  execute,
  missingCommand,
  missingEnvironment,
  need,
  shader,
  succeed,
  system,
} from "../../support/tools.ts";
import { host, newLavapipe, onDriver, systemDriver, validation } from "../../support/vulkan/drivers.ts";

// ffmpeg takes a part of the name, and would read what follows a comma as options.
const device = process.env.KCLOCK_TEST_DEVICE?.split(",")[0] ?? 0;

const ffmpeg = [
  ...["ffmpeg", "-nostdin", "-v", "error", "-init_hw_device", `vulkan=vk:${device}`],
  ...["-filter_hw_device", "vk", "-f", "lavfi", "-i", "testsrc2=s=320x240:d=0.2"],
  ...[
    "-vf",
    "format=yuv420p,hwupload,gblur_vulkan,scale_vulkan=w=160:h=120,hwdownload,format=yuv420p",
    "-f",
    "md5",
    "-",
  ],
];

const md5Of = ({ stdout }) => /^MD5=\w{32}$/m.exec(stdout)[0];

function expectSameAndWhole(driver, command) {
  const { status, stdout, report } = driver.record(command);
  expect([status, stdout]).toEqual([0, succeed(command, { env: driver.env }).stdout]);
  expect(report.kernels.map((kernel) => kernel.launches)).toEqual([5, 5, 5]);
  for (const { grid, groups } of report.kernels) expect(groups).toBe(5 * grid[0] * grid[1] * grid[2]);
  expect(report).toMatchObject({ skipped: [], warnings: [], defects: { dropped: 0, unmatched: 0 } });
}

function expectSameWithEveryProbe(driver, command) {
  const { status, stdout, report } = driver.record(command, "--probes", "all", "--measure-overhead");
  expect([status, md5Of({ stdout })]).toEqual([0, md5Of(succeed(command, { env: driver.env }))]);
  expect(report).toMatchObject({ skipped: [], warnings: [], defects: { dropped: 0, unmatched: 0 } });
  expect(report.kernels.map(({ launches, slowdown }) => [launches, slowdown > 0])).toEqual(
    Array(3).fill([5, true]),
  );
  const hasLoop = ({ zones }) => zones.some(({ kind, count }) => kind === "loop" && count > 0);
  // At least the two passes of the blur.
  expect(report.kernels.filter(hasLoop).length).toBeGreaterThanOrEqual(2);
}

if (systemDriver.isLavapipe) {
  onDriver(newLavapipe, (driver) => {
    test.for([
      ["and all 15 of its launches are recorded", expectSameAndWhole],
      ["with every probe in", expectSameWithEveryProbe],
    ])("ffmpeg 9 gives the same frames, %s", ([, check], context) => {
      need(context, missingEnvironment(conda.ffmpeg));
      check(driver, ffmpeg.with(0, join(conda.ffmpeg.prefix, "bin/ffmpeg")));
    });
  });
}

onDriver(systemDriver, (driver) => {
  test("ffmpeg gives the same frames with every probe in", (context) => {
    need(context, missingCommand("ffmpeg"));
    expectSameWithEveryProbe(driver, ffmpeg);
  });

  test("ffmpeg gives the same frames, and all 15 of its launches are recorded", (context) => {
    need(context, missingCommand("ffmpeg"));
    expectSameAndWhole(driver, ffmpeg);
  });

  test("a diff keeps ffmpeg's kernels apart, and matches those of a narrower blur", (context) => {
    need(context, missingCommand("ffmpeg"));
    const narrower = ffmpeg.map((word) => word.replace("gblur_vulkan", "gblur_vulkan=size=9"));
    const [before, after] = [ffmpeg, narrower].map((command) => driver.record(command));
    const gridOf = ({ report }, wanted) => report.kernels.find(({ id }) => id === wanted).grid;
    const { kernels } = diff(before.trace, after.trace);
    expect(kernels.map(({ name, beforeLaunches }) => [name, beforeLaunches])).toEqual(
      Array(3).fill(["main", 5]),
    );
    expect(kernels.filter(({ id, afterId }) => id !== afterId)).toHaveLength(2);
    for (const { id, afterId } of kernels) expect(gridOf(after, afterId)).toEqual(gridOf(before, id));
  });

  test("the validation layer below ours finds nothing new in ffmpeg", (context) => {
    need(context, missingCommand("ffmpeg") || validation.missing);
    const checked = driver.with(validation.env);
    const alone = execute(ffmpeg, { env: checked.env });
    const recorded = checked.record(ffmpeg);
    expect(md5Of(recorded)).toBe(md5Of(alone));
    expect(recorded.report.kernels).toHaveLength(3);
    expect(
      validation.messagesIn(recorded).filter((id) => !validation.messagesIn(alone).includes(id)),
    ).toEqual([]);

    // The control: in the same environment, a faulty program is found out.
    const faulty = [host("each")[0], "each", system.compile(shader("needs-int64.comp")), 1];
    expect(validation.messagesIn(checked.record(faulty))).not.toEqual([]);
  });
});
