// The header and the old PTX builtins on an NVIDIA GPU. It ends with 77 where there is none.

#include <kclock/ptx.h>
#include <stdlib.h>

#include "report.h"

enum { register_count = 12, many_groups = 4096 };

static void* shared_memory;

static void finish(void) {
  const cudaError_t status = cudaDeviceSynchronize() ?: cudaGetLastError();
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(1);
}

__global__ void clocks(kc_u64* out) {
  read_clocks(out);
}

__global__ void ids(kc_u64* out) {
  read_ids(out);
}

__global__ void seconds(double* out) {
  out[0] = kc_wtime();
  if (blockDim.x > 1) out[1] = kc_wtick();
}

__global__ void units(kc_u64* out) {
  work();
  out[blockIdx.x] = kc_unit_id();
}

__global__ void grid(kc_u64* out) {
  *out = kc_grid_id();
}

#define SAME_ON_AXES(name, variable)                     \
  (__builtin_ptx_read_##name##_x() == (int)variable.x && \
   __builtin_ptx_read_##name##_y() == (int)variable.y && \
   __builtin_ptx_read_##name##_z() == (int)variable.z && __builtin_ptx_read_##name##_w() == 0)
#define SAME_MASK(name) ((kc_u32)__builtin_ptx_read_lanemask_##name() == kc_lane_mask_##name())

// Counts, for each claim, the threads in which it is false.
__global__ void registers(kc_u64* failures) {
  // Only the barrier makes the first warp wait for the last, which is slow to write.
  __shared__ volatile kc_u32 written;
  const bool is_last = kc_sub_group_id() == 2;
  if (is_last && kc_lane_id() == 0) written = 0;
  __syncthreads();
  if (is_last) work();
  if (is_last && kc_lane_id() == 0) written = 7;
  __syncwarp();
  __builtin_ptx_bar_sync(0);
  const kc_u32 seen = written;
  const long long before = __builtin_ptx_read_clock64();
  work();
  const kc_u32 low = __builtin_ptx_read_clock();
  work();
  const long long after = __builtin_ptx_read_clock64();
  const bool claims[register_count] = {
      seen == 7,
      SAME_ON_AXES(tid, threadIdx),
      SAME_ON_AXES(ntid, blockDim),
      SAME_ON_AXES(ctaid, blockIdx),
      SAME_ON_AXES(nctaid, gridDim),
      __builtin_ptx_read_laneid() == (int)kc_lane_id(),
      __builtin_ptx_read_warpid() < __builtin_ptx_read_nwarpid(),
      __builtin_ptx_read_smid() < __builtin_ptx_read_nsmid(),
      __builtin_ptx_read_gridid() == (int)kc_grid_id(),
      SAME_MASK(eq) && SAME_MASK(le) && SAME_MASK(lt) && SAME_MASK(ge) && SAME_MASK(gt),
      after > before,
      low - (kc_u32)before <= after - before,
  };
  for (int index = 0; index < register_count; index++) atomicAdd(&failures[index], !claims[index]);
}

static double device_seconds(void) {
  seconds<<<1, 1>>>((double*)shared_memory);
  finish();
  return *(double*)shared_memory;
}

static void print_kernel(const char* name, void (*kernel)(kc_u64*), dim3 groups, dim3 threads, int count) {
  cudaMemset(shared_memory, 0, count * sizeof(kc_u64));
  kernel<<<groups, threads>>>((kc_u64*)shared_memory);
  finish();
  print_words(name, (kc_u64*)shared_memory, count);
}

int main(void) {
  cudaDeviceProp device;
  const cudaError_t status = cudaGetDeviceProperties(&device, 0);
  if (status != cudaSuccess) {
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return 77;
  }
  if (cudaMallocHost(&shared_memory, 1 << 20) != cudaSuccess) return 1;
  KC_SESSION();
  print_kernel("readings", clocks, 1, 1, reading_count);
  print_kernel("ids", ids, dim3(2, 3, 2), dim3(24, 2, 2), 48 * 6 * 4 * id_count);
  print_kernel("registers", registers, dim3(2, 3, 2), dim3(24, 2, 2), register_count);
  print_kernel("units", units, many_groups, 1024, many_groups);
  print_kernel("first_grid", grid, 1, 1, 1);
  print_kernel("second_grid", grid, 1, 1, 1);
  seconds<<<1, 2>>>((double*)shared_memory);
  finish();
  printf("tick %.12g\nunit_count %d\n", ((double*)shared_memory)[1], device.multiProcessorCount);
  print_agreement(device_seconds);
}
