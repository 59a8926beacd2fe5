// A kernel that keeps LIVE values in registers through a loop with six barriers. BOUNDS may limit its
// registers. With COOPERATIVE it waits for the whole grid.

#ifdef COOPERATIVE
#include <cooperative_groups.h>
#endif

extern "C" __global__ void BOUNDS hungry(float* values, int turns) {
  float live[LIVE];
#pragma unroll
  for (int index = 0; index < LIVE; index++) live[index] = values[index * 1024 + threadIdx.x];
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
#pragma unroll
    for (int index = 0; index < LIVE; index++) live[index] = fmaf(live[index], live[(index + 1) % LIVE], 1);
    __syncthreads();
    __syncthreads();
    __syncthreads();
    __syncthreads();
    __syncthreads();
    __syncthreads();
  }
#ifdef COOPERATIVE
  cooperative_groups::this_grid().sync();
#endif
#pragma unroll
  for (int index = 0; index < LIVE; index++) values[index * 1024 + threadIdx.x] = live[index];
}
