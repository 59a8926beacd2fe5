// A histogram that each work-group gathers in shared memory and then merges. The zone of a helper function
// takes KC_CONTEXT.
//
//   hipcc -O3 $(kclock flags) histogram.hip -o histogram && kclock record -- ./histogram

#include <hip/hip_runtime.h>
#include <kclock/kclock.h>

#include <cstdio>

constexpr unsigned bins = 256, groups = 512, values = 1 << 24;

__device__ void gather(KC_CONTEXT, unsigned* counts) {
  KC_ZONE("gather");
  for (unsigned value = kc_global_id(0); value < values; value += groups * bins) {
    __atomic_fetch_add(&counts[value * value % 251], 1, __ATOMIC_RELAXED);
  }
}

__global__ void histogram(unsigned* totals) {
  KC_KERNEL("histogram");
  __shared__ unsigned counts[bins];
  const unsigned bin = kc_thread_id(0);
  counts[bin] = 0;
  __syncthreads();
  gather(kc_context, counts);
  {
    KC_ZONE("wait");
    __syncthreads();
  }
  KC_ZONE("merge");
  __atomic_fetch_add(&totals[bin], counts[bin], __ATOMIC_RELAXED);
}

int main() {
  KC_SESSION();
  unsigned* totals = nullptr;
  if (hipMalloc(&totals, bins * sizeof *totals) != hipSuccess) return 1;
  if (hipMemset(totals, 0, bins * sizeof *totals) != hipSuccess) return 1;
  histogram<<<groups, bins>>>(totals);
  KC_LAUNCH();
  unsigned zeros = 0;
  if (hipMemcpy(&zeros, totals, sizeof zeros, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  std::printf("%u squares fall in bin 0\n", zeros);
}
