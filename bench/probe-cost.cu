// The kernel on which the machine instructions of probes are counted. The first ZONES of its eight steps are
// zones, so a zone costs a seventh of the difference between 8 and 1. They are inert markers, unless RECORDER is defined.

#include <kclock/kclock.h>

#ifndef ZONES
#define ZONES 0
#endif

#define WORK(step) sum = fmaf(sum, tile[(threadIdx.x + step * 7 + turn) & 255], 1.0f + step)

#define STEP(step)          \
  if (step < ZONES) {       \
    KC_ZONE("step " #step); \
    WORK(step);             \
  } else {                  \
    WORK(step);             \
  }

extern "C" __global__ void steps(const float* __restrict__ in, float* __restrict__ out, int tiles) {
#ifdef RECORDER
  KC_KERNEL("steps");
#endif
  __shared__ float tile[256];
  float sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < tiles; turn++) {
    tile[threadIdx.x] = in[(blockIdx.x * tiles + turn) * 256 + threadIdx.x];
    __syncthreads();
    STEP(0);
    STEP(1);
    STEP(2);
    STEP(3);
    STEP(4);
    STEP(5);
    STEP(6);
    STEP(7);
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}
