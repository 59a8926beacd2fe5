// Kernels whose time says which launch they were.

static __device__ void nap(unsigned* sum, unsigned microseconds) {
  __nanosleep(1000 * microseconds);
  if (threadIdx.x == 0) atomicAdd(sum, microseconds);
}

extern "C" __global__ void sleeper(unsigned* sum, unsigned microseconds) {
  nap(sum, microseconds);
}

extern "C" __global__ void __block_size__((96, 1, 1), (2, 2, 1))
    clustered(unsigned* sum, unsigned microseconds) {
  nap(sum, microseconds);
}

extern "C" __global__ void parent(cudaGraphExec_t child) {
  cudaGraphLaunch(child, cudaStreamGraphFireAndForget);
}
