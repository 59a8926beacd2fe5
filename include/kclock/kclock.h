// kclock: one clock for CUDA, HIP, SYCL, OpenMP offload, OpenCL C, and host C and C++. MIT licence.
//
//   kc_u64 begin = kc_clock_sub_group();
//   ...
//   kc_u64 ticks = kc_elapsed_sub_group(begin, kc_clock_sub_group());
//
// Compile with the flag that `kclock flags` prints; there is nothing to link. docs/reference/clock-header.md
// is the manual. Names with `detail` in them, and the files in detail/, may change in any release.

#ifndef KCLOCK_H
#define KCLOCK_H

#include "detail/platform.h"

// These ask for a style that the header cannot follow, being C, C++ and OpenCL C at once.
#ifdef KC_DETAIL_HAS_HOST
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcast-align"
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wbad-function-cast"
#else
#pragma GCC diagnostic ignored "-Wold-style-cast"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wexit-time-destructors"
#pragma GCC diagnostic ignored "-Wglobal-constructors"
#else
#pragma GCC diagnostic ignored "-Wuseless-cast"
#endif
#endif
#endif

#include "detail/clock/clock.h"
#include "detail/rate/seconds.h"
#include "detail/session/session.h"
#include "detail/where/where.h"
#include "detail/zones/zones.h"

#ifdef KC_DETAIL_HAS_HOST
#pragma GCC diagnostic pop
#endif

#endif
