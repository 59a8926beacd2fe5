// A barrier at the end of each kind of site, or just before one. SHARED declares the kernels' shared memory,
// if any.

#include <kclock/kclock.h>

#ifdef SHARED
SHARED;
#define TOUCH() tile[threadIdx.x] = turns
#else
#define TOUCH()
#endif

#define KERNEL(name, ...)                      \
  extern "C" __global__ void name(int turns) { \
    TOUCH();                                   \
    __VA_ARGS__                                \
  }

__device__ __noinline__ void meet() {
  __syncthreads();
}

__device__ __noinline__ void zoned() {
  KC_ZONE("inner");
}

__device__ volatile int count;

// clang-format off
KERNEL(scoped, { KC_ZONE("wait"); __syncthreads(); } KC_ZONE("next");)
KERNEL(paired, KC_BEGIN("wait"); __syncthreads(); KC_END("wait");)
KERNEL(overlapping, KC_BEGIN("wait"); KC_BEGIN("next"); __syncthreads(); KC_END("wait"); __syncthreads(); KC_END("next");)
KERNEL(leftOpen, KC_BEGIN("wait"); __syncthreads(); if (turns) return; KC_END("wait");)
KERNEL(before, __syncthreads(); KC_ZONE("next");)
KERNEL(marked, __syncthreads(); KC_MARK("next");)
KERNEL(guarded, KC_ZONE("wait"); if (turns) __syncthreads();)
KERNEL(counted, int all; { KC_ZONE("wait"); all = __syncthreads_count(turns); } count = all;)
KERNEL(looped, _Pragma("unroll 1") for (int turn = 0; turn < turns; turn++) { { KC_ZONE("next"); } __syncthreads(); })
KERNEL(inCallee, KC_ZONE("wait"); meet();)
KERNEL(inCaller, __syncthreads(); zoned();)
KERNEL(unmarked, __syncthreads();)
// clang-format on
