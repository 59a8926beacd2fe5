// kclock: one clock for CUDA, HIP, SYCL, OpenMP offload, OpenCL C, and host C and C++. MIT licence.
//
//   kc_u64 begin = kc_clock_sub_group();
//   ...
//   kc_u64 ticks = kc_elapsed_sub_group(begin, kc_clock_sub_group());
//
// Compile with the flag that `kclock flags` prints; there is nothing to link. docs/header.md is the manual.
// Names with `detail` in them, and the files in detail/, may change in any release.

#ifndef KCLOCK_H
#define KCLOCK_H

#include "detail/clock.h"
#include "detail/seconds.h"
#include "detail/session.h"
#include "detail/where.h"

#endif
