/** Which kernels of a driver's binary record themselves. `test/e2e/header/zones.test.ts` has a real one. */

import { expect, test } from "vitest";
import { headerKernelsInBinary } from "../../src/capture/backends/opencl/binaries.ts";

const kernelsIn = (text: string) => headerKernelsInBinary(Buffer.from(text, "latin1"));

test("a binary of unknown form with a KC_KERNEL does not say which kernel has it", () => {
  expect(kernelsIn("\x7fELF\0kc_detail_recorder_sycl\0k12\nblur.cpp\nblur\0")).toBeUndefined();
});

test("one that has only included the header has no such kernel", () => {
  expect(kernelsIn("\x7fELF\0kc_detail_recorder_sycl\0")).toEqual(new Set());
});
