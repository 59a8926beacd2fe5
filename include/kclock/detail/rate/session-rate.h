// KC_DETAIL_SESSION_HERTZ: the variable in which `KC_SESSION` leaves the rate for this pass's code, if there
// is one. It is 0 until then, and a whole number, so that handing it over needs no doubles on the device.

#ifndef KCLOCK_DETAIL_RATE_SESSION_RATE_H
#define KCLOCK_DETAIL_RATE_SESSION_RATE_H

#include "../clock/processor.h"

// In place of a rate, where devices that share the variable have different ones.
#define KC_DETAIL_RIVAL_RATES (~(kc_u64)0)

#ifdef KC_DETAIL_HAS_HOST

// Weak, so that the files and shared libraries of a program have one between them.
#define KC_DETAIL_SHARED(name)                                             \
  extern __attribute__((__weak__, __visibility__("default"))) kc_u64 name; \
  kc_u64 name = 0;

#ifdef __cplusplus
extern "C" {
#endif
#ifdef KC_DETAIL_OPENMP
// A device has its own copies, except under unified shared memory. So a GPU's rate is kept apart from a
// CPU's.
#pragma omp declare target
KC_DETAIL_SHARED(kc_detail_program_hertz)
KC_DETAIL_SHARED(kc_detail_gpu_hertz)
#pragma omp end declare target
#else
KC_DETAIL_SHARED(kc_detail_program_hertz)
#endif
#ifdef __cplusplus
}
#endif

#if defined(__HIP__) || defined(KC_DETAIL_CUDA)
// Each file's device code is a module of its own, unless it is compiled as relocatable.
static __attribute__((__unused__)) KC_DETAIL_DEVICE kc_u64 kc_detail_module_hertz;
#endif

#if defined(KC_DETAIL_SYCL_HEADERS) && defined(SYCL_EXT_ONEAPI_DEVICE_GLOBAL)
#define KC_DETAIL_DEVICE_GLOBAL
inline sycl::ext::oneapi::experimental::device_global<kc_u64> kc_detail_sycl_hertz;
#endif

#if defined(__HIP_DEVICE_COMPILE__) || (defined(KC_DETAIL_CUDA) && defined(KC_DETAIL_LACKS_GLOBALTIMER_HERTZ))
#define KC_DETAIL_SESSION_HERTZ kc_detail_module_hertz
#elif defined(__SYCL_DEVICE_ONLY__) && defined(KC_DETAIL_DEVICE_GLOBAL)
#define KC_DETAIL_SESSION_HERTZ kc_detail_sycl_hertz.get()
#elif defined(KC_DETAIL_OPENMP) && !defined(KC_DETAIL_CPU)
#define KC_DETAIL_SESSION_HERTZ kc_detail_gpu_hertz
#elif defined(KC_DETAIL_IS_AMD)
#define KC_DETAIL_SESSION_HERTZ (*(KC_DETAIL_IS_AMD ? &kc_detail_gpu_hertz : &kc_detail_program_hertz))
#elif !defined(__SYCL_DEVICE_ONLY__) && !defined(__CUDA_ARCH__)
#define KC_DETAIL_SESSION_HERTZ kc_detail_program_hertz
#endif

#endif

#endif
