// `KC_SESSION()` for OpenMP's default device, and for the host.

#ifndef KCLOCK_DETAIL_SESSION_OPENMP_H
#define KCLOCK_DETAIL_SESSION_OPENMP_H

#include "measure.h"

int kc_detail_omp_default_device(void) __asm__("omp_get_default_device");
int kc_detail_omp_device_count(void) __asm__("omp_get_num_devices");

// The number after the last device's stands for the host.
KC_DETAIL_HOST_FUNCTION int kc_detail_openmp_has(int device) {
  return device >= 0 && device <= kc_detail_omp_device_count();
}

KC_DETAIL_HOST_FUNCTION kc_detail_sample kc_detail_sample_openmp(void* device) {
  const int number = *(const int*)device;
  kc_detail_sample sample = {0, 0, 0};
#pragma omp target device(number) map(from : sample)
  sample = kc_detail_take_sample();
  return sample;
}

KC_DETAIL_HOST_FUNCTION void kc_detail_start_openmp(void) {
  kc_detail_start_host();
  int number = kc_detail_omp_default_device();
  const kc_u64 hertz = kc_detail_find_hertz(kc_detail_sample_openmp, &number);
#pragma omp target device(number) firstprivate(hertz)
  if (kc_detail_program_hertz == 0) kc_detail_program_hertz = hertz;
}

#define KC_SESSION() kc_detail_start_openmp()

#endif
