/** A launch that the program has waited for is in the trace, though the program crashes next. */

import { expect, test } from "vitest";
import { gpu, intelCpu, oddly, onEachRuntime, pocl3 } from "../../support/opencl/runtimes.ts";
import { built, kclock, need, scratchFile } from "../../support/tools.ts";
import { launchesIn } from "../../support/vulkan/drivers.ts";

const crash = (...words) => [built("opencl-crash", "-rdynamic", "-lOpenCL"), ...words];

/** The waiting thread sends a few records itself, and leaves many to the layer's thread. */
const [few, many] = [2, 3000];

function survivorsOf(context, { env, missing }, command) {
  need(context, missing);
  const trace = scratchFile("trace.kct");
  const { status, stderr } = kclock(["record", "-o", trace, "--", ...command], { env });
  if (status === 77) context.skip("the driver lacks that call");
  expect(status, stderr).toBe(134);
  return launchesIn(trace).map(({ groups }) => groups);
}

onEachRuntime((runtime) => {
  test("a launch survives a crash however slow the layer's thread is", (context) => {
    expect(survivorsOf(context, runtime, crash("clFinish", many))).toEqual([many]);
  });

  test.skipIf(runtime === gpu).for([few, many])(
    "a launch of %i work-groups survives a crash while another is still to run",
    (groups, context) => {
      expect(survivorsOf(context, runtime, crash("clFinish", groups, "held"))).toEqual([groups]);
    },
  );
});

test("a launch survives a crash where its records must be fetched from the device", (context) => {
  expect(survivorsOf(context, pocl3, oddly("copy", crash("clFinish", few)))).toEqual([few]);
});

test.for([
  "clWaitForEvents",
  "clEnqueueReadBuffer",
  "clEnqueueWriteBuffer",
  "clEnqueueMapBuffer",
  "clEnqueueReadBufferRect",
  "clEnqueueWriteBufferRect",
  "clEnqueueReadImage",
  "clEnqueueWriteImage",
  "clEnqueueMapImage",
  "clEnqueueSVMMemcpy",
  "clEnqueueSVMMap",
])("a launch survives a crash after a wait in %s", (call, context) => {
  expect(survivorsOf(context, pocl3, crash(call, few))).toEqual([few]);
});

test("a launch survives a crash after a wait in clEnqueueMemcpyINTEL", { tags: "full" }, (context) => {
  expect(survivorsOf(context, intelCpu, crash("clEnqueueMemcpyINTEL", few))).toEqual([few]);
});
