// A kernel with zones in one module with two that have none.

#include <kclock/kclock.h>

extern "C" __global__ void marked() {
  KC_KERNEL("marked");
}

extern "C" __global__ void plain() {}

__device__ kc_u64 elapsed;

extern "C" __global__ void timed() {
  elapsed = kc_clock_device() - kc_clock_sub_group();
}

int main() {
  KC_SESSION();
  marked<<<2, 32>>>();
  plain<<<3, 32>>>();
  timed<<<4, 32>>>();
}
