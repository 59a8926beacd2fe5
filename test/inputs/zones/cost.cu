// What zones cost on a GPU: the cycles of a loop of empty ones, and the time of a matmul with one for each
// stage. The argument is the matrices' size. Built with KC_DISABLE, it gives the figures to compare with.

#include <kclock/kclock.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

constexpr int zonesPerTurn = 8, turns = 32, repeats = 9;
constexpr int side = 16, perThread = 4, tile = side * perThread, depth = 32;

__global__ void empty(kc_u64* cycles) {
  KC_KERNEL("empty");
  const kc_u64 begin = kc_clock_sub_group();
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
#pragma unroll
    for (int zone = 0; zone < zonesPerTurn; zone++) {
      KC_ZONE("nothing");
    }
  }
  *cycles = kc_clock_sub_group() - begin;
}

__global__ void matmul(const float* a, const float* b, float* c, int size) {
  KC_KERNEL("matmul");
  __shared__ float left[tile][depth + 1], top[depth][tile];
  const int row = blockIdx.y * tile, column = blockIdx.x * tile;
  float sums[perThread][perThread] = {};
  for (int start = 0; start < size; start += depth) {
    {
      KC_ZONE("load");
      for (int at = threadIdx.y * side + threadIdx.x; at < tile * depth; at += side * side) {
        left[at / depth][at % depth] = a[(row + at / depth) * size + start + at % depth];
        top[at / tile][at % tile] = b[(start + at / tile) * size + column + at % tile];
      }
      __syncthreads();
    }
    KC_ZONE("multiply");
    for (int k = 0; k < depth; k++) {
      for (int y = 0; y < perThread; y++) {
        for (int x = 0; x < perThread; x++) {
          sums[y][x] += left[y * side + threadIdx.y][k] * top[k][x * side + threadIdx.x];
        }
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < perThread; y++) {
    for (int x = 0; x < perThread; x++) {
      c[(row + y * side + threadIdx.y) * size + column + x * side + threadIdx.x] = sums[y][x];
    }
  }
}

int main(int, char** argv) {
  KC_SESSION();
  const int size = std::atoi(argv[1]), count = size * size;
  float* matrices = nullptr;
  kc_u64* cycles = nullptr;
  cudaMalloc(&matrices, 3 * sizeof(float) * count);
  cudaMemset(matrices, 0, 3 * sizeof(float) * count);
  cudaMalloc(&cycles, sizeof *cycles);
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);

  kc_u64 loops[repeats];
  float times[repeats];
  for (int repeat = 0; repeat < repeats; repeat++) {
    empty<<<1, 32>>>(cycles);
    KC_LAUNCH();
    cudaMemcpy(&loops[repeat], cycles, sizeof *cycles, cudaMemcpyDeviceToHost);
    cudaEventRecord(start);
    matmul<<<dim3(size / tile, size / tile), dim3(side, side)>>>(matrices, matrices + count,
                                                                 matrices + 2 * count, size);
    cudaEventRecord(stop);
    cudaEventSynchronize(stop);
    cudaEventElapsedTime(&times[repeat], start, stop);
    KC_LAUNCH();
  }
  std::sort(loops, loops + repeats);
  std::sort(times, times + repeats);
  std::printf("%.3f %.6f\n", double(loops[repeats / 2]) / (turns * zonesPerTurn), times[repeats / 2]);
  return cudaGetLastError() != cudaSuccess;
}
