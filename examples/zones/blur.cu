// A box blur through a tile in shared memory, with a zone for each stage.
//
//   nvcc -O3 -arch=native -lineinfo $(kclock flags) blur.cu -o blur && kclock record -- ./blur

#include <kclock/kclock.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int threads = 128, radius = 8;

__global__ void blur(const int* in, int* out, int size) {
  __shared__ int tile[threads + 2 * radius];
  const int first = blockIdx.x * threads;
  {
    KC_ZONE("load");
    for (int at = threadIdx.x; at < threads + 2 * radius; at += threads) {
      tile[at] = in[min(max(first + at - radius, 0), size - 1)];
    }
  }
  KC_BEGIN("wait");
  __syncthreads();
  KC_END("wait");
  if (first + threadIdx.x >= size) return;

  KC_ZONE("sum");
  int sum = 0;
  for (int offset = 0; offset <= 2 * radius; offset++) sum += tile[threadIdx.x + offset];
  out[first + threadIdx.x] = sum / (2 * radius + 1);
}

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::atoi(argv[1]) : 1 << 20;
  std::vector<int> pixels(size);
  for (int at = 0; at < size; at++) pixels[at] = at * 37 % 256;

  int *in = nullptr, *out = nullptr;
  cudaMalloc(&in, size * sizeof(int));
  cudaMalloc(&out, size * sizeof(int));
  cudaMemcpy(in, pixels.data(), size * sizeof(int), cudaMemcpyHostToDevice);
  for (int pass = 0; pass < 3; pass++) {
    blur<<<(size + threads - 1) / threads, threads>>>(in, out, size);
    std::swap(in, out);
  }
  const cudaError_t status = cudaMemcpy(pixels.data(), in, size * sizeof(int), cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 1;
  }
  long long checksum = 0;
  for (int at = 0; at < size; at++) checksum += pixels[at] * (at % 7 + 1);
  std::printf("checksum %lld\n", checksum);
}
