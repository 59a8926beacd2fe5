// `KC_SESSION()` for OpenMP's default device and for the host, and an OpenMP device's rate.
//
// The target regions are in macros. In functions they would come before the program's `#pragma omp requires`,
// which is an error, and be compiled for every device whether used or not.

#ifndef KCLOCK_DETAIL_SESSION_OPENMP_H
#define KCLOCK_DETAIL_SESSION_OPENMP_H

#include "measure.h"

int kc_detail_omp_default_device(void) KC_DETAIL_LINKED(omp_get_default_device);
int kc_detail_omp_device_count(void) KC_DETAIL_LINKED(omp_get_num_devices);

// Under unified shared memory, the rate that an AMD GPU knows may be another GPU's.
KC_DETAIL_HOST_FUNCTION int kc_detail_openmp_see(kc_detail_search* search, kc_detail_sample sample) {
  if (sample.is_amd) sample.hertz = 0;
  return kc_detail_search_see(search, sample);
}

// clang-format off
// The number after the last device's stands for the host.
#define KC_DETAIL_OPENMP_HERTZ(number)                                                                  \
  __extension__({                                                                                       \
    const int kc_detail_device = number;                                                                \
    kc_detail_search kc_detail_state = kc_detail_search_begin();                                        \
    kc_detail_sample kc_detail_taken = {0, 0, 0};                                                       \
    do {                                                                                                \
      if (kc_detail_device < 0 || kc_detail_device > kc_detail_omp_device_count()) break;               \
      _Pragma("omp target device(kc_detail_device) map(from : kc_detail_taken)")                        \
      kc_detail_taken = kc_detail_take_sample();                                                        \
    } while (kc_detail_openmp_see(&kc_detail_state, kc_detail_taken));                                  \
    kc_detail_state.hertz;                                                                              \
  })

#define KC_SESSION()                                                                                    \
  do {                                                                                                  \
    kc_detail_start_host();                                                                             \
    const kc_u64 kc_detail_found = KC_DETAIL_OPENMP_HERTZ(kc_detail_omp_default_device());              \
    _Pragma("omp target firstprivate(kc_detail_found)")                                                 \
    kc_detail_keep_hertz(kc_detail_found);                                                              \
  } while (0)
// clang-format on

#endif
