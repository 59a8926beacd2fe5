// Kernels whose threads work together.

#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cstdio>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>

extern "C" {

__global__ void collectives(unsigned* out) {
  const unsigned lane = threadIdx.x;
  if (lane >= 20) return;
  out += lane * 6;
  out[0] = __ballot_sync(~0u, lane % 3 == 0);
  out[1] = __shfl_xor_sync(~0u, lane, 1) + 100 * __shfl_up_sync(~0u, lane, 2, 8);
  out[2] = __match_any_sync(~0u, lane / 8);
  out[3] = __reduce_add_sync(lane < 4 ? 0xf : ~0xfu, lane);
  if (lane % 2) out[4] = __activemask();
  for (unsigned i = 0; i < lane % 4; i++) __nanosleep(1);
  out[5] = __activemask();
}

__global__ void sortAndScan(int* values) {
  using Sort = cub::BlockRadixSort<int, 64, 2>;
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Sort::TempStorage sorting;
  __shared__ Scan::TempStorage scanning;
  int mine[] = {values[threadIdx.x], values[threadIdx.x + 64]};
  Sort(sorting).Sort(mine);
  Scan(scanning).InclusiveSum(mine, mine);
  reinterpret_cast<int2*>(values)[threadIdx.x] = {mine[0], mine[1]};
}

__global__ void place(unsigned* out) {
  extern __shared__ unsigned ids[];
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  ids[thread] = block * 1000 + thread;
  const unsigned odd = __syncthreads_count(thread % 2);
  out[block * threads + thread] = ids[threads - 1 - thread] + odd * 100000;
}

__global__ void lock(int* held, volatile int* count) {
  while (atomicCAS(held, 0, 1) != 0) continue;
  __nanosleep(10);
  *count = *count + 1;
  atomicExch(held, 0);
}

// Each of the next three stores how long each warp waited.

__global__ void waitAtBarrier(long long* waits) {
  __nanosleep(100 * (threadIdx.x / 32));
  const long long start = clock64();
  __syncthreads();
  waits[threadIdx.x / 32] = clock64() - start;
}

__global__ void waitAtMbarrier(long long* waits) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  __nanosleep(100 * (threadIdx.x / 32));
  const long long start = clock64();
  barrier.arrive_and_wait();
  waits[threadIdx.x / 32] = clock64() - start;
}

__global__ void waitForFlag(long long* waits) {
  __shared__ volatile int flag;
  flag = 0;
  __syncthreads();
  __nanosleep(100 * (threadIdx.x / 32));
  const long long start = clock64();
  if (threadIdx.x == blockDim.x - 1) flag = 1;
  while (!flag) continue;
  waits[threadIdx.x / 32] = clock64() - start;
}

__global__ void copyLater(int* data) {
  __shared__ int copy;
  copy = -1;
  __pipeline_memcpy_async(&copy, data, sizeof copy);
  __pipeline_commit();
  __nanosleep(120);
  const long long start = clock64();
  data[1] = *static_cast<volatile int*>(&copy);
  __pipeline_wait_prior(0);
  data[2] = *static_cast<volatile int*>(&copy);
  data[3] = clock64() - start;
}

__global__ void library(float x) {
  const float half = __half2float(__float2half(x));
  printf("%s %.4f %.4f %.4f %d\n", "libdevice", expf(x), sinf(x), half, __popc(__brev(x)) + __clz(x));
}

}  // extern "C"
