// With -DRECORDS_ITSELF it has KC_KERNEL, and otherwise only markers.

#include <kclock/kclock.h>

#ifndef RECORDS_ITSELF
#undef KC_KERNEL_AT
#endif

__device__ __noinline__ void meet() {
  __syncthreads();
}

__global__ void features() {
#include "body.h"
}

int main() {
#ifdef RECORDS_ITSELF
  KC_SESSION();
#endif
  features<<<1, 1>>>();
  return cudaDeviceSynchronize() != cudaSuccess;
}
