// KC_DETAIL_RECORDER: the variable in which `KC_SESSION` leaves the buffer's address for this pass's code, if
// a session can reach that code. It is 0 outside `kclock record`. The shims know a kernel that records itself
// by the variable's name.

#ifndef KCLOCK_DETAIL_ZONES_RECORDER_ADDRESS_H
#define KCLOCK_DETAIL_ZONES_RECORDER_ADDRESS_H

#include "../clock/clock.h"
#include "../rate/session-rate.h"

#ifdef KC_DETAIL_HAS_HOST

#ifdef __cplusplus
extern "C" {
#endif
#ifdef KC_DETAIL_OPENMP
#pragma omp declare target
KC_DETAIL_SHARED(kc_detail_recorder_program)
KC_DETAIL_SHARED(kc_detail_recorder_gpu)
#pragma omp end declare target
#else
KC_DETAIL_SHARED(kc_detail_recorder_program)
#endif
#ifdef __cplusplus
}
#endif

#if (defined(KC_DETAIL_CUDA) || defined(KC_DETAIL_HIP)) && !defined(KC_DISABLE)
static __attribute__((__unused__)) KC_DETAIL_CONSTANT kc_u64 kc_detail_recorder_module;
#endif

#if defined(KC_DETAIL_DEVICE_GLOBAL) && !defined(KC_DISABLE)
inline sycl::ext::oneapi::experimental::device_global<kc_u64> kc_detail_recorder_sycl;
#endif

// The editor records SYCL's SPIR-V, unless that is compiled further ahead of time or runs on Level Zero. It
// does so better: Intel's CPU runtime gives larger work-groups to a kernel with an atomic, as the recorder
// is.
#if defined(KC_DETAIL_SYCL) && defined(KC_DETAIL_SPIR) && !defined(KC_SELF_RECORDING)
#if !__is_target_arch(spir64_x86_64) && !__is_target_arch(spir64_gen)
#define KC_DETAIL_LEFT_TO_EDITOR
#endif
#endif

#if !KC_HAS_CLOCK_SUB_GROUP || defined(KC_DISABLE) || defined(KC_DETAIL_LEFT_TO_EDITOR)
#elif defined(KC_DETAIL_SPIR) && !defined(__OPTIMIZE__)
// Without optimisation, Intel's CPU runtime crashes on the recorder in kernels whose lanes diverge.
#elif defined(__SYCL_DEVICE_ONLY__) && defined(KC_DETAIL_DEVICE_GLOBAL)
#define KC_DETAIL_RECORDER kc_detail_recorder_sycl.get()
#elif defined(KC_DETAIL_OPENMP) && !defined(KC_DETAIL_CPU)
#define KC_DETAIL_RECORDER kc_detail_recorder_gpu
#elif defined(KC_DETAIL_IS_AMD)
#define KC_DETAIL_RECORDER (*(KC_DETAIL_IS_GCC_GPU ? &kc_detail_recorder_gpu : &kc_detail_recorder_program))
#elif defined(KC_DETAIL_CPU) && !defined(__SYCL_DEVICE_ONLY__)
#define KC_DETAIL_RECORDER kc_detail_recorder_program
#elif defined(KC_DETAIL_CUDA) || defined(KC_DETAIL_HIP)
#define KC_DETAIL_RECORDER kc_detail_recorder_module
#endif

#endif

#endif
