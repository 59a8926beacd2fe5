// `KC_SESSION()` for OpenMP's default device and for the host, and an OpenMP device's rate.
//
// The target regions are in macros. In functions they would come before the program's `#pragma omp requires`,
// which is an error, and be compiled for every device whether used or not.

#ifndef KCLOCK_DETAIL_SESSION_OPENMP_H
#define KCLOCK_DETAIL_SESSION_OPENMP_H

#include "attach.h"

int kc_detail_omp_default_device(void) KC_DETAIL_LINKED(omp_get_default_device);
int kc_detail_omp_device_count(void) KC_DETAIL_LINKED(omp_get_num_devices);
int kc_detail_omp_host(void) KC_DETAIL_LINKED(omp_get_initial_device);
void* kc_detail_omp_allocate(__SIZE_TYPE__ bytes, int device) KC_DETAIL_LINKED(omp_target_alloc);
int kc_detail_omp_copy(void* to, const void* from, __SIZE_TYPE__ bytes, __SIZE_TYPE__ to_offset,
                       __SIZE_TYPE__ from_offset, int to_device, int from_device)
    KC_DETAIL_LINKED(omp_target_memcpy);

// OpenMP has no call that waits for a device, and none that clears memory before 6.0.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_serve_openmp(const kc_detail_device* device, int task, kc_u64 to,
                                                      kc_u64 from, kc_u64 bytes) {
  const int host = kc_detail_omp_host(), number = (int)device->number;
  if (task == kc_detail_task_allocate) return (kc_u64)kc_detail_omp_allocate(bytes, number);
  if (task == kc_detail_task_wait || task == kc_detail_task_clear) return task == kc_detail_task_wait;
  const int to_device = task == kc_detail_task_read ? host : number;
  const int from_device = task == kc_detail_task_write ? host : number;
  return kc_detail_omp_copy((void*)to, (const void*)from, bytes, 0, 0, to_device, from_device) == 0;
}

// A region that fell back to the host has the host's buffer already.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_open_openmp(kc_u64 hertz, kc_detail_survey survey) {
  if (survey.words[kc_detail_survey_recorder] == kc_detail_recorder_program)
    return kc_detail_recorder_program;
  const kc_u64 number = (kc_u64)kc_detail_omp_default_device();
  const kc_detail_device device = {"openmp",      "", number, hertz, survey, kc_detail_serve_openmp,
                                   KC_DETAIL_NULL};
  return kc_detail_open_device(&device);
}

// Under unified shared memory, the rate that an AMD GPU knows may be another GPU's.
KC_DETAIL_HOST_FUNCTION int kc_detail_openmp_see(kc_detail_search* search, kc_detail_sample sample) {
  if (sample.is_amd) sample.hertz = 0;
  return kc_detail_search_see(search, sample);
}

// clang-format off
// The number after the last device's stands for the host.
#define KC_DETAIL_OPENMP_HERTZ(number)                                                                  \
  __extension__({                                                                                       \
    const int kc_detail_number = number;                                                                \
    kc_detail_search kc_detail_state = kc_detail_search_begin();                                        \
    kc_detail_sample kc_detail_taken = {0, 0, 0};                                                       \
    do {                                                                                                \
      if (kc_detail_number < 0 || kc_detail_number > kc_detail_omp_device_count()) break;               \
      _Pragma("omp target device(kc_detail_number) map(from : kc_detail_taken)")                        \
      kc_detail_taken = kc_detail_take_sample();                                                        \
    } while (kc_detail_openmp_see(&kc_detail_state, kc_detail_taken));                                  \
    kc_detail_state.hertz;                                                                              \
  })

#ifdef KC_DISABLE
#define KC_DETAIL_OPENMP_ATTACH(hertz)
#else
#define KC_DETAIL_OPENMP_ATTACH(hertz)                                                                  \
  if (kc_detail_is_recording()) {                                                                       \
    kc_detail_survey kc_detail_surveyed;                                                                \
    _Pragma("omp target map(from : kc_detail_surveyed)")                                                \
    kc_detail_surveyed = kc_detail_take_survey();                                                       \
    const kc_u64 kc_detail_buffer = kc_detail_open_openmp(hertz, kc_detail_surveyed);                   \
    _Pragma("omp target firstprivate(kc_detail_buffer)")                                                \
    kc_detail_keep_buffer(kc_detail_buffer);                                                            \
  }
#endif

#define KC_SESSION()                                                                                    \
  do {                                                                                                  \
    kc_detail_start_host();                                                                             \
    const kc_u64 kc_detail_found = KC_DETAIL_OPENMP_HERTZ(kc_detail_omp_default_device());              \
    _Pragma("omp target firstprivate(kc_detail_found)")                                                 \
    kc_detail_keep_hertz(kc_detail_found);                                                              \
    KC_DETAIL_OPENMP_ATTACH(kc_detail_found)                                                            \
  } while (0)
// clang-format on

#endif
