// Kernels whose times are known, for `kclock run`.

namespace {

__device__ unsigned long long now() {
  unsigned long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

// Gives the cycles that one `read` takes among many in a row.
template <typename Read>
__device__ float cyclesOf(Read read, unsigned long long& sink) {
  constexpr int reads = 64;
  long long least = 1ll << 62;
#pragma unroll 1
  for (int attempt = 0; attempt < 8; attempt++) {
    const long long start = clock64();
#pragma unroll
    for (int index = 0; index < reads; index++) sink ^= read();
    least = min(least, clock64() - start);
  }
  return static_cast<float>(least) / reads;
}

}  // namespace

// The first warp keeps all others at the barrier for `ns`, and writes how long that truly was.
__global__ void keepWaiting(unsigned* waited, unsigned ns) {
  const unsigned long long start = now();
  while (threadIdx.x < warpSize && now() - start < ns) {
  }
  if (threadIdx.x == 0) waited[blockIdx.x] = now() - start;
  __syncthreads();
  if (threadIdx.x == warpSize) waited[gridDim.x + blockIdx.x] = waited[blockIdx.x];
}

#define READ(type, name, Word, constraint)                            \
  [] {                                                                \
    Word value;                                                       \
    asm volatile("mov." type " %0, %%" name ";" : constraint(value)); \
    return value;                                                     \
  }

__global__ void readClocks(float* cycles) {
  unsigned long long sink = 0;
  cycles[0] = cyclesOf(READ("u32", "clock", unsigned, "=r"), sink);
  cycles[1] = cyclesOf(READ("u64", "clock64", unsigned long long, "=l"), sink);
  cycles[2] = cyclesOf(READ("u32", "globaltimer_lo", unsigned, "=r"), sink);
  cycles[3] = cyclesOf(READ("u64", "globaltimer", unsigned long long, "=l"), sink);
  cycles[4] = sink;
}

// Square matrices, in tiles of the block's size, which is 16 by 16.
__global__ void multiply(const float* left, const float* right, float* product, unsigned size) {
  __shared__ float leftTile[16][16], rightTile[16][16];
  const unsigned x = threadIdx.x, y = threadIdx.y, column = 16 * blockIdx.x + x, row = 16 * blockIdx.y + y;
  float sum = 0;
  for (unsigned start = 0; start < size; start += 16) {
    leftTile[y][x] = left[row * size + start + x];
    rightTile[y][x] = right[(start + y) * size + column];
    __syncthreads();
    for (unsigned step = 0; step < 16; step++) sum += leftTile[y][step] * rightTile[step][x];
    __syncthreads();
  }
  product[row * size + column] = sum;
}
