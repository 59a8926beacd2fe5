// kclock: `omp_get_wtime` and `omp_get_wtick` for target regions on GPUs. MIT licence.
//
// Include it in place of <omp.h>, and on AMD call `KC_SESSION()` first. The runtimes' own divide by a guessed
// or nominal rate, or give the clock's unit as its step. On a CPU they are right, and stay.

#ifndef KCLOCK_OMP_H
#define KCLOCK_OMP_H

#if __has_include(<omp.h>)
#include <omp.h>
#endif

#include "kclock.h"

#if defined(KC_DETAIL_NVPTX) || defined(KC_DETAIL_AMDGCN) || defined(KC_DETAIL_SPIR)

#define omp_get_wtime kc_wtime
#define omp_get_wtick kc_wtick

#elif defined(KC_DETAIL_OPENMP) && !defined(__clang__) && KC_HAS_CLOCK_DEVICE

#ifdef KC_DETAIL_IS_NVIDIA
#define KC_DETAIL_IS_GPU (KC_DETAIL_IS_NVIDIA || KC_DETAIL_IS_AMD)
#else
// GCC cannot tell without optimisation. Reading the host's clock makes a GPU's compiler refuse the code,
// which is better than the runtime's wrong time.
#define KC_DETAIL_IS_GPU (kc_clock_device(), 0)
#endif

KC_DETAIL_FUNCTION double kc_detail_omp_get_wtime(void) {
  return KC_DETAIL_IS_GPU ? kc_wtime() : omp_get_wtime();
}

KC_DETAIL_FUNCTION double kc_detail_omp_get_wtick(void) {
  return KC_DETAIL_IS_GPU ? kc_wtick() : omp_get_wtick();
}

#define omp_get_wtime kc_detail_omp_get_wtime
#define omp_get_wtick kc_detail_omp_get_wtick

#endif

#endif
