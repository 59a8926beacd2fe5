// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { need } from "../../support/tools.ts";
import { csvOf, expectReportInPerfetto, viewerFormats } from "../../support/viewers/exports.ts";
import { missingPerfetto } from "../../support/viewers/perfetto.ts";
import { launchesIn, onEachDriver } from "../../support/vulkan/drivers.ts";

const args = ["u32[1024]=zeros", "u32=32", "u32=40"].flatMap((arg) => ["--arg", arg]);

onEachDriver((driver) => {
  test("Perfetto finds the report's counts and sums in both exports, on the host's time base", async (context) => {
    need(context, missingPerfetto);
    const began = process.hrtime.bigint();
    const options = ["--groups", "4,4", ...args, "--timeline", "--probes", "all", "--repeat", 3];
    const { trace } = driver.run(join(root, "examples/mandelbrot.comp"), ...options);
    const ended = process.hrtime.bigint();
    for (const format of viewerFormats) await expectReportInPerfetto(trace, format);

    const { rows, bases } = csvOf(trace);
    if (driver.isLavapipe) expect(bases[0].kind).toBe("host");
    const starts = [...new Set(rows.map((row) => BigInt(row.launch_start_ns)))];
    // Lavapipe's own timestamps are the host's clock too.
    const bounds = launchesIn(trace).map(({ anchors }) =>
      driver.isLavapipe ? [anchors.start, anchors.end] : [began, ended],
    );
    const isWithin = bounds.map(
      ([from, to], launch) => BigInt(from) <= starts[launch] && starts[launch] <= BigInt(to),
    );
    expect(isWithin).toEqual(Array(3).fill(bases[0].kind === "host"));
  });
});
