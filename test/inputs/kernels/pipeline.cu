// One warp makes tiles slowly, and three use them quickly. So the consumers stall.

#include <kclock/kclock.h>

constexpr int lanes = 32, warps = 4, tiles = 4;

__device__ unsigned stir(unsigned value, int turns) {
  for (int turn = 0; turn < turns; turn++) value = value * value + 1;
  return value;
}

// Each role has a barrier instruction of its own, which __syncthreads does not allow.
__device__ void meet() {
  asm volatile("barrier.sync 1, %0;" ::"n"(lanes * warps) : "memory");
}

__global__ void pipeline(unsigned* out, int turns) {
  __shared__ volatile unsigned buffers[2][lanes];
  for (int tile = 0; tile < tiles; tile++) {
    if (threadIdx.x < lanes) {
      KC_BEGIN("producer");
      buffers[tile % 2][threadIdx.x] = stir(tile + threadIdx.x, 10 * turns);
      KC_END("producer");
      meet();
    } else {
      KC_BEGIN("wait for tile");
      meet();
      KC_END("wait for tile");
      KC_BEGIN("consumer");
      out[threadIdx.x] = stir(buffers[tile % 2][threadIdx.x % lanes], turns);
      KC_END("consumer");
    }
  }
}

int main() {
  unsigned* out = nullptr;
  cudaMalloc(&out, lanes * warps * sizeof(unsigned));
  for (int launch = 0; launch < 3; launch++) pipeline<<<1, lanes * warps>>>(out, 40);
  return cudaDeviceSynchronize() != cudaSuccess;
}
