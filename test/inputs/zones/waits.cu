// For test/support/expected/waits.ts.

#include <kclock/kclock.h>

__device__ void work(KC_CONTEXT, float* values) {
  if (threadIdx.x >= 32) return;
  KC_ZONE("work");
  float value = values[threadIdx.x];
  for (unsigned step = 0; step < 5000; step++) value = sqrtf(value + 1);
  values[threadIdx.x] = value;
}

__global__ void waits(float* values) {
  KC_KERNEL("waits");
  work(KC_CONTEXT, values);
  KC_BEGIN("wait");
  __syncthreads();
  KC_END("wait");
  work(KC_CONTEXT, values);
  __syncthreads();
  KC_BEGIN("after");
  values[threadIdx.x] += 1;
  KC_END("after");
}

int main() {
  KC_SESSION();
  float* values = nullptr;
  cudaMalloc(&values, 128 * sizeof *values);
  cudaMemset(values, 0, 128 * sizeof *values);
  waits<<<1, 128>>>(values);
  return cudaDeviceSynchronize() != cudaSuccess;
}
