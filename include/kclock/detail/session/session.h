// The host's side: `KC_SESSION`, which hands a device its clock's rate and a buffer for zones; `KC_LAUNCH`;
// and `kc_ticks_per_second`.

#ifndef KCLOCK_DETAIL_SESSION_H
#define KCLOCK_DETAIL_SESSION_H

#include "../platform.h"

#ifdef KC_DETAIL_HAS_HOST

#include "../rate/cuda-timer.h"
#include "attach.h"

#if defined(KC_DETAIL_SYCL_HEADERS)
#include "sycl-queue.hpp"
#elif defined(KC_DETAIL_HIP) || (defined(KC_DETAIL_CUDA) && defined(__CUDA_RUNTIME_H__))
#include "gpu.hpp"
#elif defined(KC_DETAIL_OPENMP)
#include "openmp.h"
#else
#define KC_SESSION() kc_detail_start_host()
#endif

#ifndef KC_LAUNCH
#define KC_LAUNCH() kc_detail_end_launch()
#endif

// Whose device a number means.
typedef enum { KC_HOST, KC_CUDA, KC_HIP, KC_HSA, KC_OPENMP } kc_api;

// The rate of `kc_clock_device` on that device, or NaN. It needs no session.
KC_DETAIL_HOST_FUNCTION double kc_ticks_per_second(kc_api api, int device) {
  kc_u64 hertz = 0;
  if (api == KC_HOST) hertz = kc_detail_host_hertz();
  if (api == KC_CUDA && device >= 0) hertz = kc_detail_cuda_hertz(device);
  if (api == KC_HIP) hertz = kc_detail_hip_hertz(device);
  if (api == KC_HSA && device >= 0) hertz = kc_detail_hsa_hertz(device);
  return kc_detail_rate(hertz);
}

#ifdef KC_DETAIL_OPENMP
// Only a call that names KC_OPENMP is to have a target region, so here the name must be spelt out.
#define kc_ticks_per_second(api, device) KC_DETAIL_RATE_OF_##api(device)
#define KC_DETAIL_RATE_OF_KC_HOST(device) (kc_ticks_per_second)(KC_HOST, device)
#define KC_DETAIL_RATE_OF_KC_CUDA(device) (kc_ticks_per_second)(KC_CUDA, device)
#define KC_DETAIL_RATE_OF_KC_HIP(device) (kc_ticks_per_second)(KC_HIP, device)
#define KC_DETAIL_RATE_OF_KC_HSA(device) (kc_ticks_per_second)(KC_HSA, device)
#define KC_DETAIL_RATE_OF_KC_OPENMP(device) kc_detail_rate(KC_DETAIL_OPENMP_HERTZ(device))
#endif

#endif

#endif
