/** Kernels without loops, whose entry and exit get barriers on PoCL, compute the same and have every work-group timed. */

import { expect, test } from "vitest";
import { missingLlvm } from "../../support/header/lowering.ts";
import { pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { translated } from "../../support/opencl/twins.ts";
import { built, execute, kclock, need, reportOf, scratchFile } from "../../support/tools.ts";

const source = `kernel void k(global ulong* out, uint n) {
  const uint id = get_global_id(0) + get_global_size(0) * get_global_id(1);
  if (n == 0) return;
  const ulong before = out[id];
  out[id] = id + n;
  if (id % 3 == 0) return;
  out[id] += before + atomic_add((global uint*)(out + 100), 0) + 7;
}`;

test.for([
  ["OpenCL C on the old PoCL", pocl3, (file) => file],
  ["OpenCL C on the new PoCL", pocl7, (file) => file],
  ["SPIR-V", pocl7, (file) => translated(file, "-O0")],
] as const)("work-items that return early keep their results in %s", ([, runtime, compile], context) => {
  need(context, runtime.missing || missingLlvm);
  const { env } = runtime;
  const file = compile(scratchFile("k.cl", source));
  const command = [built("opencl-host", "-lOpenCL"), file, "k", "", 101, "14,6", "7,3", 5];
  const trace = scratchFile("trace.kct");
  const { stdout, stderr } = kclock(["record", "-o", trace, "--", ...command], { env });
  expect(stdout, stderr).toMatch(/^5\n13\n14\n8\n/);
  expect(stdout).toBe(execute(command, { env }).stdout);
  const [{ groups, groupNs }] = reportOf(trace).kernels;
  expect(groups).toBe(4);
  expect(groupNs.max).toBeGreaterThan(0);
});
