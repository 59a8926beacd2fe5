// Kernels made of the toolkit's own code: CUB, cooperative groups, and libcu++'s barriers and copies.

#include <cooperative_groups.h>

#include <cstdio>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_reduce.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>

__global__ void sort(int* keys) {
  using Sort = cub::BlockRadixSort<int, 64, 2>;
  __shared__ Sort::TempStorage storage;
  int own[2] = {keys[2 * threadIdx.x], keys[2 * threadIdx.x + 1]};
  Sort(storage).Sort(own);  // sort
  keys[2 * threadIdx.x] = own[0];
  keys[2 * threadIdx.x + 1] = own[1];
}

__global__ void scan(int* values) {
  using Scan = cub::BlockScan<int, 128>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveSum(values[threadIdx.x], values[threadIdx.x]);
}

cudaError_t sum(void* storage, size_t& bytes, const int* values, int* total, int count) {
  return cub::DeviceReduce::Sum(storage, bytes, values, total, count);
}

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void copies(int* values) {
  __shared__ int staged[128];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  auto block = cooperative_groups::this_thread_block();
  if (block.thread_rank() == 0) init(&barrier, block.size());
  block.sync();  // group
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(&staged[threadIdx.x], &values[threadIdx.x], sizeof(int), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();   // pipeline
  barrier.arrive_and_wait();  // mbarrier
  values[threadIdx.x] = staged[127 - threadIdx.x];
  if (values[0] < 0) printf("negative\n");
}
