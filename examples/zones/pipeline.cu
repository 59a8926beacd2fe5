// Sums tiles while the next one is being copied. The copies' zones overlap the others, and carry their tile's
// number. Only the first warp has the last zone, so the report tells two roles apart.
//
// It is built with no PTX for kclock to edit, so it records itself, with KC_KERNEL and KC_SESSION.
//
//   nvcc -O3 -arch=native $(kclock flags) pipeline.cu -o pipeline
//   kclock record --timeline -- ./pipeline && kclock report --by payload

#include <cuda_pipeline.h>
#include <kclock/kclock.h>

#include <cstdio>
#include <vector>

constexpr int blocks = 8, threads = 64, tiles = 4;

__shared__ int staged[2][threads];

__device__ void start_copy(const int* in, int tile) {
  const int* from = &in[(blockIdx.x * tiles + tile) * threads + threadIdx.x];
  __pipeline_memcpy_async(&staged[tile % 2][threadIdx.x], from, sizeof *from);
  __pipeline_commit();
}

__device__ void wait_for_copy(int tile) {
  __pipeline_wait_prior(tile + 1 < tiles ? 1 : 0);
}

__global__ void sum_tiles(const int* in, int* sums) {
  KC_KERNEL("sum_tiles");
  int sum = 0;
  KC_BEGIN_WITH("copy", 0);
  start_copy(in, 0);
  for (int tile = 0; tile < tiles; tile++) {
    KC_ZONE("turn");
    if (tile + 1 < tiles) {
      KC_BEGIN_WITH("copy", tile + 1);
      start_copy(in, tile + 1);
    }
    wait_for_copy(tile);
    KC_END("copy");
    sum += staged[tile % 2][threadIdx.x];
  }

  staged[0][threadIdx.x] = sum;
  KC_BEGIN("wait");
  __syncthreads();
  KC_END("wait");
  if (threadIdx.x >= 32) return;

  KC_ZONE("merge");
  atomicAdd(&sums[blockIdx.x], staged[0][threadIdx.x] + staged[0][threadIdx.x + 32]);
}

int main() {
  KC_SESSION();
  std::vector<int> values(blocks * tiles * threads, 1), sums(blocks);
  int *in = nullptr, *out = nullptr;
  cudaMalloc(&in, values.size() * sizeof(int));
  cudaMalloc(&out, sums.size() * sizeof(int));
  cudaMemcpy(in, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
  cudaMemcpy(out, sums.data(), sums.size() * sizeof(int), cudaMemcpyHostToDevice);
  sum_tiles<<<blocks, threads>>>(in, out);
  KC_LAUNCH();
  const cudaError_t status = cudaMemcpy(sums.data(), out, sums.size() * sizeof(int), cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("each block sums to %d\n", sums[0]);
}
