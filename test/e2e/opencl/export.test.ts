// @module-tag full

import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { openclRuntimes } from "../../support/opencl/runtimes.ts";
import { kclock, need, scratchFile } from "../../support/tools.ts";
import { csvOf, expectReportInPerfetto } from "../../support/viewers/exports.ts";
import { missingPerfetto } from "../../support/viewers/perfetto.ts";

const args = ["f32[65536]=random", "f32[32]=zeros", "u32=64"].flatMap((arg) => ["--arg", arg]);

test.for(openclRuntimes)(
  "on $name, the processor's counter is exported on the host's time base",
  async ({ env, missing }, context) => {
    need(context, missing || missingPerfetto);
    const trace = scratchFile("rows.kct");
    const began = process.hrtime.bigint();
    const { status, stderr } = kclock(
      [
        "run",
        join(root, "examples/rows.cl"),
        "--groups",
        32,
        ...args,
        "--timeline",
        "--repeat",
        9,
        "-o",
        trace,
      ],
      { env },
    );
    const ended = process.hrtime.bigint();
    expect(status, stderr).toBe(0);
    await expectReportInPerfetto(trace, "perfetto");
    const { bases, rows } = csvOf(trace);
    const outside = rows.filter(
      (row) => BigInt(row.launch_start_ns) < began || BigInt(row.launch_start_ns) > ended,
    );
    expect([bases[0].kind, outside]).toEqual(["host", []]);
  },
);
