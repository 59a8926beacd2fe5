// Markers in a kernel and in its helper, for test/support/expected/waits.ts too.

#include <kclock/kclock.h>

#ifndef STEPS
#define STEPS 5000
#endif

__device__ __noinline__ void work(float* values) {
  if (threadIdx.x >= 32) return;
  KC_ZONE("work");
  float value = values[threadIdx.x];
  for (unsigned step = 0; step < STEPS; step++) value = value * value + 0.1f;
  values[threadIdx.x] = value;
}

extern "C" __global__ void waits(float* values) {
#ifdef RECORDS_ITSELF
  KC_KERNEL("waits");
#endif
  work(values);
  {
    KC_ZONE("wait");
    __syncthreads();
  }
  work(values);
  __syncthreads();
  KC_ZONE_WITH("after", threadIdx.x);
  values[threadIdx.x] += 1;
#ifdef STRAY
  KC_END("stray");
#endif
}

#ifndef __CUDACC_RTC__
int main() {
#ifdef RECORDS_ITSELF
  KC_SESSION();
#endif
  float* values = nullptr;
  cudaMalloc(&values, 128 * sizeof *values);
  cudaMemset(values, 0, 128 * sizeof *values);
  waits<<<1, 128>>>(values);
  return cudaDeviceSynchronize() != cudaSuccess;
}
#endif
