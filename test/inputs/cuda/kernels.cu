// The kernels of the driver-API programs. Each block adds to a sum, so the output shows every launch.

__constant__ unsigned weight = 1;

extern "C" __global__ void tally(unsigned* sum) {
  if (threadIdx.x == 0) atomicAdd(sum, weight);
}

// Some lanes and a whole warp leave early, and the rest loop and meet at a barrier.
extern "C" __global__ void rounds(unsigned* sum) {
  __shared__ unsigned parts[40];
  if (threadIdx.x >= 40) return;
#pragma unroll 1
  for (unsigned round = 0; round < 3 * weight; round++) {
    parts[threadIdx.x] = round + threadIdx.x;
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sum, parts[39]);
    __syncthreads();
  }
}

extern "C" __global__ void fault(unsigned*) {
  __trap();
}
