// KC_DETAIL_SESSION_HERTZ: the variable in which `KC_SESSION` leaves the rate for this pass's code, if there
// is one. It is 0 until then, and a whole number, so that handing it over needs no doubles on the device.

#ifndef KCLOCK_DETAIL_SESSION_RATE_H
#define KCLOCK_DETAIL_SESSION_RATE_H

#include "platform.h"

#ifdef KC_DETAIL_HAS_HOST

// Weak, so that the files and shared libraries of a program have one between them. An OpenMP device has its
// own.
#ifdef __cplusplus
extern "C" {
#endif
#ifdef KC_DETAIL_OPENMP
#pragma omp declare target
#endif
extern kc_u64 kc_detail_program_hertz;
__attribute__((weak, visibility("default"))) kc_u64 kc_detail_program_hertz;
#ifdef KC_DETAIL_OPENMP
#pragma omp end declare target
#endif
#ifdef __cplusplus
}
#endif

#if defined(__HIP__)
// Each file's device code is a module of its own, unless it is compiled as relocatable.
static __attribute__((device, unused)) kc_u64 kc_detail_module_hertz;
#endif

#if defined(KC_DETAIL_SYCL_HEADERS) && defined(SYCL_EXT_ONEAPI_DEVICE_GLOBAL)
#define KC_DETAIL_DEVICE_GLOBAL
inline sycl::ext::oneapi::experimental::device_global<kc_u64> kc_detail_sycl_hertz;
#endif

#if defined(__HIP_DEVICE_COMPILE__)
#define KC_DETAIL_SESSION_HERTZ kc_detail_module_hertz
#elif defined(__SYCL_DEVICE_ONLY__) && defined(KC_DETAIL_DEVICE_GLOBAL)
#define KC_DETAIL_SESSION_HERTZ kc_detail_sycl_hertz.get()
#elif !defined(__SYCL_DEVICE_ONLY__) && !(defined(__CUDA_ARCH__) && !defined(KC_DETAIL_OPENMP))
#define KC_DETAIL_SESSION_HERTZ kc_detail_program_hertz
#endif

#endif

#endif
