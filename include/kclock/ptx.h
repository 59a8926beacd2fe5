// kclock: the `__builtin_ptx_*` functions that Clang has dropped, for CUDA, OpenCL C and plain C. MIT
// licence.
//
// They keep their old types, so `gridid` gives the low word only; `kc_grid_id` gives all of it.

#ifndef KCLOCK_PTX_H
#define KCLOCK_PTX_H

#include "detail/platform.h"

#if defined(KC_DETAIL_NVPTX) || defined(__CUDA__) || defined(__CUDACC__)

#include "detail/clock/ptx-registers.h"

// The casts expand in the user's code.
#ifndef __CUDACC_RTC__
#pragma GCC system_header
#endif

#define __builtin_ptx_read_tid_x() ((int)kc_detail_ptx_tid_x())
#define __builtin_ptx_read_tid_y() ((int)kc_detail_ptx_tid_y())
#define __builtin_ptx_read_tid_z() ((int)kc_detail_ptx_tid_z())
#define __builtin_ptx_read_tid_w() ((int)kc_detail_ptx_tid_w())
#define __builtin_ptx_read_ntid_x() ((int)kc_detail_ptx_ntid_x())
#define __builtin_ptx_read_ntid_y() ((int)kc_detail_ptx_ntid_y())
#define __builtin_ptx_read_ntid_z() ((int)kc_detail_ptx_ntid_z())
#define __builtin_ptx_read_ntid_w() ((int)kc_detail_ptx_ntid_w())
#define __builtin_ptx_read_ctaid_x() ((int)kc_detail_ptx_ctaid_x())
#define __builtin_ptx_read_ctaid_y() ((int)kc_detail_ptx_ctaid_y())
#define __builtin_ptx_read_ctaid_z() ((int)kc_detail_ptx_ctaid_z())
#define __builtin_ptx_read_ctaid_w() ((int)kc_detail_ptx_ctaid_w())
#define __builtin_ptx_read_nctaid_x() ((int)kc_detail_ptx_nctaid_x())
#define __builtin_ptx_read_nctaid_y() ((int)kc_detail_ptx_nctaid_y())
#define __builtin_ptx_read_nctaid_z() ((int)kc_detail_ptx_nctaid_z())
#define __builtin_ptx_read_nctaid_w() ((int)kc_detail_ptx_nctaid_w())
#define __builtin_ptx_read_laneid() ((int)kc_detail_ptx_laneid())
#define __builtin_ptx_read_warpid() ((int)kc_detail_ptx_warpid())
#define __builtin_ptx_read_nwarpid() ((int)kc_detail_ptx_nwarpid())
#define __builtin_ptx_read_smid() ((int)kc_detail_ptx_smid())
#define __builtin_ptx_read_nsmid() ((int)kc_detail_ptx_nsmid())
#define __builtin_ptx_read_gridid() ((int)kc_detail_ptx_gridid())
#define __builtin_ptx_read_lanemask_eq() ((int)kc_detail_ptx_lanemask_eq())
#define __builtin_ptx_read_lanemask_le() ((int)kc_detail_ptx_lanemask_le())
#define __builtin_ptx_read_lanemask_lt() ((int)kc_detail_ptx_lanemask_lt())
#define __builtin_ptx_read_lanemask_ge() ((int)kc_detail_ptx_lanemask_ge())
#define __builtin_ptx_read_lanemask_gt() ((int)kc_detail_ptx_lanemask_gt())
#define __builtin_ptx_read_clock() ((int)kc_detail_ptx_clock())
#define __builtin_ptx_read_clock64() ((KC_DETAIL_I64)kc_detail_ptx_clock64())
#define __builtin_ptx_read_pm0() ((int)kc_detail_ptx_pm0())
#define __builtin_ptx_read_pm1() ((int)kc_detail_ptx_pm1())
#define __builtin_ptx_read_pm2() ((int)kc_detail_ptx_pm2())
#define __builtin_ptx_read_pm3() ((int)kc_detail_ptx_pm3())

#ifdef KC_DETAIL_OPENCL
#define KC_DETAIL_I64 long
#else
#define KC_DETAIL_I64 long long
#endif

// Clang's builtin, unlike assembly in plain C, is known to be convergent, and so is not moved into branches.
#if defined(__clang__) && !defined(__NVCC__)
#if __clang_major__ >= 21
#define __builtin_ptx_bar_sync(barrier) __nvvm_bar_sync(barrier)
#else
// There that builtin takes only a constant, and the one that takes any number has no name in C.
KC_DETAIL_DEVICE __attribute__((convergent)) void kc_detail_ptx_bar_sync(int barrier) __asm__(
    "llvm.nvvm.barrier.n");
#define __builtin_ptx_bar_sync(barrier) kc_detail_ptx_bar_sync(barrier)
#endif
#else
KC_DETAIL_PTX_FUNCTION void kc_detail_ptx_bar_sync(int barrier) {
  KC_DETAIL_PTX volatile("bar.sync %0;" : : "r"(barrier) : "memory");
}
#define __builtin_ptx_bar_sync(barrier) kc_detail_ptx_bar_sync(barrier)
#endif

// OpenMP and SYCL compile the same file for other processors too.
#elif !defined(KC_DETAIL_OPENMP) && !defined(KC_DETAIL_SYCL)
#error "<kclock/ptx.h> is for NVIDIA GPUs; <kclock/kclock.h> has the same clocks and ids on every target"
#endif

#endif
