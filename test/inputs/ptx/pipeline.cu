// Warp-specialised pipelines, which are only compiled. Every wait for an mbarrier goes through one helper.

#include <stdint.h>

#ifdef WITH_ZONES
#include <kclock/kclock.h>
#else
#define KC_ZONE(name)
#endif

__device__ __forceinline__ uint32_t addressOf(uint64_t* barrier) {
  return __cvta_generic_to_shared(barrier);
}

__device__ __forceinline__ void wait(uint64_t* barrier, int phase) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(addressOf(barrier)),
      "r"(phase));
}

__device__ __forceinline__ void arrive(uint64_t* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(addressOf(barrier)) : "memory");
}

#ifdef BLACKWELL

extern "C" __global__ void tensorMemory(uint32_t* out) {
  __shared__ uint32_t columns;
  const uint32_t address = __cvta_generic_to_shared(&columns);
  asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.b32 [%0], 32;" ::"r"(address) : "memory");  // alloc
  uint32_t value;
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];" : "=r"(value) : "r"(columns));
  asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");  // loaded
  asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(columns), "r"(value + 1));
  asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");  // stored
  asm volatile("griddepcontrol.wait;" ::: "memory");            // earlier kernel
  out[threadIdx.x] = value;
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(columns));
}

#else

__device__ __forceinline__ void multiply(float4& sums, uint64_t a, uint64_t b) {
  asm volatile("wgmma.fence.sync.aligned;");
  asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
               : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
               : "l"(a), "l"(b));
  asm volatile("wgmma.commit_group.sync.aligned;");
}

extern "C" __global__ __launch_bounds__(384) void pipeline(float* out, uint64_t a, uint64_t b, int tiles) {
  __shared__ uint64_t full, empty;
  if (threadIdx.x < 128) {
    KC_ZONE("produce");
    for (int tile = 0; tile < tiles; tile++) {
      wait(&empty, tile & 1);  // the producer is ahead
      arrive(&full);
    }
  } else {
    KC_ZONE("consume");
    float4 sums = {};
    for (int tile = 0; tile < tiles; tile++) {
      wait(&full, tile & 1);  // the consumer is starved
      multiply(sums, a, b);
      asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");  // the tensor cores are the limit
      arrive(&empty);
    }
    out[threadIdx.x] = sums.x + sums.y + sums.z + sums.w;
  }
}

// A helper that does more than wait has lines of its own.
__device__ __forceinline__ void step(uint64_t* barriers, float* out, int phase) {
  wait(&barriers[0], phase);  // first in a step
  out[threadIdx.x] *= 3;
  wait(&barriers[1], phase);  // second in a step
}

extern "C" __global__ void stepped(float* out, int tiles) {
  __shared__ uint64_t barriers[4];
  step(barriers, out, 0);  // first step
  for (int tile = 1; tile < tiles; tile++) {
    step(barriers + 2, out + tile, tile & 1);  // later steps
  }
}

#endif
