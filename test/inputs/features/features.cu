// With -DKC_DISABLE it is a program that knows nothing of kclock.

#include <kclock/kclock.h>

__device__ __noinline__ void meet() {
  __syncthreads();
}

__global__ void features() {
#include "body.h"
}

int main() {
  KC_SESSION();
  features<<<1, 1>>>();
  return cudaDeviceSynchronize() != cudaSuccess;
}
