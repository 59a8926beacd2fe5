// The rate of %globaltimer, for host code that launches nothing.

#ifndef KCLOCK_DETAIL_RATE_CUDA_TIMER_H
#define KCLOCK_DETAIL_RATE_CUDA_TIMER_H

#include "../system.h"

// 0 where only a session can find it.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_cuda_hertz(int device) {
#if KC_DETAIL_MAY_MEET_SLOW_TEGRA
  const char* const driver[] = {"libcuda.so.1", KC_DETAIL_NULL};
  int (*init)(unsigned flags) = KC_DETAIL_NULL;
  int (*get_capability)(int* major, int* minor, int device) = KC_DETAIL_NULL;
  int major = 0, minor = 0;
  if (kc_detail_bind(&init, "cuInit", driver) &&
      kc_detail_bind(&get_capability, "cuDeviceComputeCapability", driver) && init(0) == 0) {
    get_capability(&major, &minor, device);
  }
  if (KC_DETAIL_IS_SLOW_TEGRA(10 * major + minor)) return 0;
#endif
  (void)device;
  return KC_DETAIL_GLOBALTIMER_HERTZ;
}

#endif
