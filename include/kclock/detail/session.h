// The host's side: `KC_SESSION`, which hands the clock's rate to a device, and `kc_ticks_per_second`.

#ifndef KCLOCK_DETAIL_SESSION_H
#define KCLOCK_DETAIL_SESSION_H

#include "platform.h"

#ifdef KC_DETAIL_HAS_HOST

#include "measure.h"

#if defined(KC_DETAIL_SYCL_HEADERS)
#include "session-sycl.hpp"
#elif defined(KC_DETAIL_HIP)
#include "session-hip.hpp"
#elif defined(KC_DETAIL_OPENMP)
#include "session-openmp.h"
#else
// CUDA's device code needs nothing: it knows its rate.
#define KC_SESSION() kc_detail_start_host()
#endif

// Whose device a number means.
typedef enum { KC_HOST, KC_CUDA, KC_HIP, KC_HSA, KC_OPENMP } kc_api;

// The rate of `kc_clock_device` on that device, or NaN. It needs no session.
KC_DETAIL_HOST_FUNCTION double kc_ticks_per_second(kc_api api, int device) {
  kc_u64 hertz = 0;
  if (api == KC_HOST) hertz = kc_detail_find_hertz(kc_detail_sample_host, KC_DETAIL_NULL);
  if (api == KC_CUDA) hertz = KC_DETAIL_GLOBALTIMER_HERTZ;
  if (api == KC_HIP) hertz = kc_detail_hip_hertz(device);
  if (api == KC_HSA && device >= 0) hertz = kc_detail_hsa_hertz(device);
#ifdef KC_DETAIL_OPENMP
  if (api == KC_OPENMP && kc_detail_openmp_has(device))
    hertz = kc_detail_find_hertz(kc_detail_sample_openmp, &device);
#endif
  return kc_detail_rate(hertz);
}

#endif

#endif
