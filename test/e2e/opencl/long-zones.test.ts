/** OpenCL's zones are timed in all the bits of the clock. */
// @module-tag full

import { expect, test } from "vitest";
import { highTotalAt, shiftUnit } from "../../../src/records/launch-buffer.ts";
import { Stream, slotWords, Zone } from "../../../src/records/layout.ts";
import { clangIr, missingLlvm, spirvWithImports } from "../../support/header/lowering.ts";
import { intelCpu, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { edit, preludeOf, runEdited } from "../../support/opencl/sources.ts";
import { built, expectTime, kclock, need, reportOf, scratchFile } from "../../support/tools.ts";

/** One call of 1.1 × 2^32 cycles, and five that pass 2^32 only together. That takes about four seconds. */
const spinning = `
  ulong now(void) __asm__("llvm.readcyclecounter");
  __attribute__((noinline)) void spin(ulong cycles) { for (const ulong start = now(); now() - start < cycles;); }
  kernel void k(global ulong* out, uint turns) {
    spin(4724464026);
    for (uint turn = 0; turn < turns; turn++) spin(944892805);
  }`;

test.for([
  ["OpenCL C", pocl3, (file) => file],
  [
    "SPIR-V",
    pocl7,
    (file) =>
      spirvWithImports(clangIr(15, file, "--target=spir64", "-O0"), "--spirv-allow-unknown-intrinsics"),
  ],
] as const)(
  "a visit and a total of over 2^32 cycles keep their times in %s",
  { tags: "timed" },
  ([, runtime, compile], context) => {
    need(context, runtime.missing || missingLlvm);
    const trace = scratchFile("trace.kct");
    const program = [
      built("opencl-host", "-lOpenCL"),
      compile(scratchFile("k.cl", spinning)),
      "k",
      "",
      1,
      1,
      1,
      5,
    ];
    const { status, stderr } = kclock(
      ["record", "--sites", "^spin", "--timeline", "-o", trace, "--", ...program],
      { env: runtime.env },
    );
    expect(status, stderr).toBe(0);
    const [{ zoneTree, groupNs, findings }] = reportOf(trace).kernels;
    const [once, often] = zoneTree;
    expect(findings.map(({ code }) => code)).not.toContain("zone-wraps");
    expect([once.count, often.count]).toEqual([1, 5]);
    for (const share of [once.totalNs, often.totalNs, once.visitNs.max, 5 * often.visitNs.median])
      expectTime(share / groupNs.max).toBeCloseTo(0.5, 1);
  },
);

test("a sub-group's total in registers carries into its record", async (context) => {
  need(context, intelCpu.missing);
  const code = `#include <kclock/kclock.h>
    kernel void k(global ulong* out) { for (int turn = 0; turn < 50; turn++) { KC_BEGIN("z"); KC_END("z"); } }`;
  const prelude = preludeOf("sub_group").replaceAll(
    "return kclock_counter()",
    "return kclock_counter() << 23",
  );
  const program = await edit(code, { stream: "sub_group", cycleBits: 64, timeline: true, prelude });
  const { streams, zones } = runEdited(intelCpu, program, { kernel: "k", count: 1 });
  const [stream] = streams;
  const total = stream[highTotalAt(stream.length / slotWords, 0)] * 2 ** 32 + stream[Stream.counters + 1];
  const visits = zones.map(
    (zone) => (zone[Zone.end] - zone[Zone.begin]) * 2 ** Math.floor(zone[Zone.tag] / shiftUnit),
  );
  expect(total).toBeGreaterThan(2 ** 32);
  expect(visits.reduce((a, b) => a + b) / total).toBeCloseTo(1, 3);
});
