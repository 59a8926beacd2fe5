/** The shim on drivers of other versions, and on a GPU that serves one process at a time. */
// @module-tag full

import { beforeEach, expect, test } from "vitest";
import { buildShim } from "../../../src/capture/shims/build.ts";
import {
  builtOnce,
  expectWhole,
  fatbin,
  needToolkit,
  onGpu,
  recorded,
  scene,
} from "../../support/cuda/device.ts";
import { cudaProgram } from "../../support/cuda/stand-in.ts";
import { cudaHeaders, programFile } from "../../support/cuda/toolkit.ts";
import { zonesFile } from "../../support/header/zones.ts";
import { expectTime, scratchFile, succeed, uncalibratedCache } from "../../support/tools.ts";

needToolkit();
beforeEach((context) => context.skip(onGpu, "these change the stand-in"));

test.for([
  [12_000, "absent"],
  [undefined, "found"],
])(
  "a program finds the same functions as without the shim, on a driver of version %s",
  async ([version, verdict]) => {
    const listing = succeed(["nm", "-D", "--defined-only", await buildShim("cuda", () => {})]).stdout;
    const program = builtOnce("symbols", () => ["c++", cudaHeaders(), programFile("symbols.cpp"), "-ldl"]);
    const { stdout } = recorded([program, ...listing.match(/\w+$/gm)], [], { standIn: { version } });
    expect(stdout).toContain(`cuCtxSynchronize_v2 ${verdict} ${verdict}`);
  },
);

test("a program is recorded on the oldest driver, and can link to the shim", () => {
  const build =
    'c++ "$@" -L"$(echo "$LD_LIBRARY_PATH" | cut -d: -f1)" -lcuda -o "$0" && exec "$0" legacy "$IMAGE"';
  const command = [
    "sh",
    "-c",
    build,
    scratchFile("late"),
    cudaHeaders(),
    programFile("late.cpp"),
    "-Wl,--no-as-needed",
    "-ldl",
  ];
  const outcome = recorded(command, [], { env: { IMAGE: fatbin() }, standIn: { version: 12_000 } });
  expect(outcome.grids).toEqual([7]);
  expectWhole(outcome);
});

test("a GPU in exclusive-process mode is calibrated before the program takes it", { tags: "timed" }, () => {
  const standIn = { exclusive: scratchFile("holder"), followsHostClock: true };
  const outcome = recorded(scene("each", fatbin(), 2), [], { env: uncalibratedCache(), standIn });
  expectWhole(outcome);
  // It is null if calibration found no rate.
  expectTime(outcome.kernel.spanNs ?? 0).toBeGreaterThan(0);
});

test.for([
  [[], [400, 2, 3, 4, 5]],
  [
    ["--profile-from-start", "off", "--buffer", "32K"],
    [2, 3, 5],
  ],
  [
    ["--profile-from-start", "off", "-s", 1],
    [3, 5],
  ],
])("a kernel with KC_KERNEL obeys the profiler's calls as others do: %j", ([options, grids]) => {
  const outcome = recorded([cudaProgram(zonesFile("profiler-calls.cu"))], ["--buffer", "1M", ...options]);
  expect(outcome.grids).toEqual(grids);
  expectWhole(outcome, 1);
});
