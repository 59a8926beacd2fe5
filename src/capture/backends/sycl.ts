/** How to know a SYCL program, and what to do about kernels of its that never reach the OpenCL layer. */

import { basename } from "node:path";

export const isSycl = (libraries: readonly string[]) =>
  libraries.some((path) => /^lib(sycl|acpp-rt)/.test(basename(path)));

export const selfRecording =
  "let each kernel record itself, with KC_KERNEL and KC_SESSION from <kclock/kclock.h>, -DKC_SELF_RECORDING and -O1 or more";

export const syclRemedy = `choose SYCL's OpenCL back end with ONEAPI_DEVICE_SELECTOR='opencl:*', or, on a device that has a clock, ${selfRecording}`;
