// Each block sums one segment of an array, and the last few segments are much longer than the rest.
//
//   nvcc -arch=native -lineinfo examples/segments.cu -o segments
//   kclock record --probes all -- ./segments
//
// or, with no host program:
//
//   kclock run examples/segments.cu --grid 256 --block 128 --probes all
//     --arg 'f32[65536]=1' --arg 'f32[256]=zeros' --arg u32=65536

#include <cstdio>
#include <vector>

constexpr unsigned threads = 128;

__host__ __device__ unsigned lengthOf(unsigned segment, unsigned segments, unsigned longest) {
  return segment + 4 >= segments ? longest : longest / 32;
}

__global__ void sumSegments(const float* values, float* sums, unsigned longest) {
  __shared__ float parts[threads];
  const unsigned length = lengthOf(blockIdx.x, gridDim.x, longest);
  float part = 0;
  for (unsigned index = threadIdx.x; index < length; index += threads) part += values[index];
  parts[threadIdx.x] = part;
  for (unsigned half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = parts[0];
}

int main() {
  constexpr unsigned segments = 256, longest = 1 << 16;
  std::vector<float> values(longest, 1), sums(segments);
  float *deviceValues, *deviceSums;
  cudaMalloc(&deviceValues, longest * sizeof(float));
  cudaMalloc(&deviceSums, segments * sizeof(float));
  cudaMemcpy(deviceValues, values.data(), longest * sizeof(float), cudaMemcpyHostToDevice);
  sumSegments<<<segments, threads>>>(deviceValues, deviceSums, longest);
  cudaMemcpy(sums.data(), deviceSums, segments * sizeof(float), cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError()) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("the first segment sums to %g, and the last to %g\n", sums.front(), sums.back());
}
