/** Edited OpenCL C on the real runtimes: what its probes write, and what they measure. */

import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { openTrace } from "../../../src/open-trace.ts";
import { Stream, Zone } from "../../../src/records/layout.ts";
import { checkMarks } from "../../support/expected/marks.ts";
import { expectWaits } from "../../support/expected/waits.ts";
import { recorded } from "../../support/header/zones.ts";
import { gpu, onEachRuntime } from "../../support/opencl/runtimes.ts";
import { edit, macrosOn, runEdited } from "../../support/opencl/sources.ts";
import { built, expectTime, kclock, reportOf, scratchFile } from "../../support/tools.ts";

/** A value is live across the zone's end, while the memory from which it came has changed. */
const swap = `#include <kclock/kclock.h>
  kernel void swap(global ulong* out, uint turns) {
    const size_t at = get_global_id(0) + 4 * (get_global_id(1) + 6 * get_global_id(2));
    out[at] = at;
    KC_BEGIN("all");
    const ulong before = out[at];
    out[at] = 1000;
    KC_END("all");
    out[at] += before;
    for (uint turn = 0; turn < turns; turn++) { KC_BEGIN("turn"); KC_END("turn"); }
  }`;
const launch = { kernel: "swap", count: 48, global: [4, 6, 2], local: [2, 2, 1], numbers: [3] };
const output = Array.from({ length: launch.count }, (_, at) => BigInt(1000 + at));
const [groups, zonesPerGroup] = [12, 4];

const oneThread = { POCL_MAX_PTHREAD_COUNT: "1", POCL_CPU_MAX_CU_COUNT: "1", DPCPP_CPU_NUM_CUS: "1" };

onEachRuntime((runtime) => {
  test("every record is written or counted as dropped, whatever the room", async () => {
    const program = await edit(swap, { timeline: true, macros: macrosOn(runtime) });
    expect(runEdited(runtime, program, launch, null).output).toEqual(output);
    // A work-group claims 6 slots for itself, and then 2 and 4 for its zones.
    for (const slots of [4, 60, 143, 144]) {
      const run = runEdited(runtime, program, launch, slots);
      expect(run).toMatchObject({ output, grid: [2, 3, 2], isGuardIntact: true });
      expect(run.streams.length + run.zones.length + run.dropped).toBe(groups * (1 + zonesPerGroup));
      expect(run.dropped === 0).toBe(slots === 144);
      for (const zone of run.zones) {
        const stream = run.streams.find((words) => words[Stream.id] === zone[Zone.stream]);
        expect(zone[Zone.begin] <= zone[Zone.end] && zone[Zone.end] <= stream[Stream.cycles]).toBe(true);
      }
    }
  });

  test("only every fifth work-group is recorded, in OpenCL C 1.1 with warnings as errors", async () => {
    const options = "-cl-std=CL1.1 -Werror";
    const program = await edit(swap, { everyGroup: 5, options, macros: macrosOn(runtime) });
    const { streams, visits } = runEdited(runtime, program, { ...launch, options });
    expect(streams.map((words) => words.subarray(Stream.group, Stream.group + 3).join()).sort()).toEqual([
      "0,0,0",
      "0,2,1",
      "1,2,0",
    ]);
    expect(visits).toEqual({ "/all": 3, "/turn": 9 });
  });

  function runMarks(...args) {
    const trace = scratchFile("trace.kct");
    const command = [
      "run",
      join(root, "test/inputs/kernels/marks.cl"),
      "--group-size",
      4,
      "-o",
      trace,
      ...args,
    ];
    const { status, stderr } = kclock(command, { env: runtime.env });
    expect(status, stderr).toBe(0);
    return trace;
  }

  test("marks are counted", () => void checkMarks(runMarks, false));

  test("each side of a branch is counted, with the payload of its lowest lane", () => {
    const file = scratchFile(
      "sides.cl",
      `#include <kclock/kclock.h>
      kernel void sides(global ulong* out) {
        const uint lane = get_local_id(0);
        KC_BEGIN("both"); KC_BEGIN("both");
        if (lane & 1) { KC_ZONE_WITH("odd", lane); out[lane] = 3; } else { KC_ZONE_WITH("even", lane); out[lane]++; }
        KC_END("both");
      }`,
    );
    const host = [built("opencl-host", "-lOpenCL"), file, "sides", "", 4, 4, 4];
    const [launch] = openTrace(recorded(host, { env: runtime.env, flags: ["--timeline"] }).trace).launches();
    const [{ zones }] = [...launch.groups()][0].subGroups;
    expect(zones.map(({ site, payload }) => `${site.name} ${payload}`).sort()).toEqual([
      "both null",
      "both null",
      "even 0",
      "odd 1",
    ]);
  });

  test("in a timeline marks are instants, and kept work stays in its zone", { tags: "timed" }, () => {
    checkMarks(runMarks, true);
  });

  test("zones of 1 : 2 : 4 measure so, and work-groups fill the launch", { tags: "timed" }, () => {
    const trace = scratchFile("trace.kct");
    const program = [
      built("opencl-host", "-lOpenCL"),
      join(root, "test/inputs/kernels/ratio.cl"),
      "ratio",
      "",
      8192,
      8192,
      32,
      2000,
    ];
    const { status, stderr } = kclock(["record", "--timeline", "-o", trace, "--", ...program], {
      env: { ...runtime.env, ...oneThread },
    });
    expect(status, stderr).toBe(0);
    const [kernel] = reportOf(trace).kernels;
    const [one, two, four] = ["one", "two", "four"].map(
      (name) => kernel.zoneTree.find((zone) => zone.name === name).visitNs.median,
    );
    for (const ratio of [two / one / 2, four / one / 4, (one + two + four) / kernel.groupNs.median])
      expectTime(Math.abs(ratio - 1)).toBeLessThan(0.05);
    // One thread runs a CPU's work-groups one after another.
    const filled = (runtime === gpu ? kernel.spanNs : kernel.totalNs) / kernel.dispatchNs;
    expectTime(filled).toBeGreaterThan(runtime === gpu ? 0.8 : 0.9);
    expectTime(filled).toBeLessThan(1.01);
  });

  test.runIf(runtime === gpu)(
    "a barrier's time is the wait for the slowest sub-group",
    { tags: "timed" },
    () => {
      const trace = scratchFile("trace.kct");
      const command = ["run", join(root, "test/inputs/kernels/waits.cl"), "--group-size", 128];
      const { status, stderr } = kclock([...command, "--arg", "f32[128]=iota", "-o", trace], {
        env: runtime.env,
      });
      expect(status, stderr).toBe(0);
      expectWaits(reportOf(trace).kernels[0]);
    },
  );
});
