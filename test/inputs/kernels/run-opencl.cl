// The header in OpenCL C, and code written to cl_khr_kernel_clock.

#ifndef WITHOUT_HEADER
#include <kclock/opencl.h>
#endif
#include "watch.h"

kernel void readings(global ulong* out) {
  read_clocks(out);
}

kernel void ids(global ulong* out) {
  read_ids(out);
}

kernel void seconds(global ulong* out) {
  out[0] = isnan(kc_wtime());
}

#if !defined(cl_khr_kernel_clock) || !defined(__opencl_c_kernel_clock_scope_sub_group) || \
    !defined(__opencl_c_kernel_clock_scope_work_group) || !defined(__opencl_c_kernel_clock_scope_device)
#error "there is no cl_khr_kernel_clock"
#endif

#define READ_STANDARD(scope)                       \
  for (int pair = 0; pair < 2; pair++) {           \
    work();                                        \
    *out++ = clock_read_##scope();                 \
    work();                                        \
    const uint2 words = clock_read_hilo_##scope(); \
    *out++ = upsample(words.y, words.x);           \
  }

kernel void standard(global ulong* out) {
  READ_STANDARD(sub_group)
  READ_STANDARD(work_group)
  READ_STANDARD(device)
}
