// Once these loops are unrolled, nothing is left of `continue` and `break` but a KC_END that is missing.

#include <kclock/kclock.h>

__global__ void skips(volatile int* values) {
#pragma unroll
  for (int turn = 0; turn < 4; turn++) {
    KC_BEGIN("turn");
    if (turn == 1) continue;
    values[turn] = turn;
    KC_END("turn");
  }
  values[4] = 4;
}

__global__ void stops(volatile int* values) {
#pragma unroll
  for (int turn = 0; turn < 4; turn++) {
    KC_BEGIN("turn");
    if (turn == 2) break;
    values[turn] = turn;
    KC_END("turn");
  }
  values[4] = 4;
}

__global__ void scoped(volatile int* values) {
#pragma unroll
  for (int turn = 0; turn < 4; turn++) {
    KC_ZONE("turn");
    if (turn == 1) continue;
    values[turn] = turn;
  }
  values[4] = 4;
}

int main() {
  int* values;
  cudaMalloc(&values, 5 * sizeof(int));
  skips<<<1, 32>>>(values);
  stops<<<1, 32>>>(values);
  scoped<<<1, 32>>>(values);
  return cudaDeviceSynchronize();
}
