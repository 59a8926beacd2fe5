#include <kclock/kclock.h>

#ifndef HELPER
#define HELPER __device__
#endif
#ifdef WRAP
#define spend() __nanosleep(1000000)
#else
#define spend() __nanosleep(100)
#endif
#include "cases.h"

__global__ void cases(int zero) {
#ifdef RECORDS_ITSELF
  KC_KERNEL("cases");
#endif
  run(PASSED, threadIdx.x, zero);
}

int main() {
#ifdef RECORDS_ITSELF
  KC_SESSION();
#endif
  cases<<<1, LANES>>>(0);
  return cudaDeviceSynchronize() != cudaSuccess;
}
