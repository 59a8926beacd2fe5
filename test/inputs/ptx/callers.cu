// Kernels with callees, a stack, shared memory or few registers, beside one that has none of those.

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ int squared(int n) {
  return fibonacci(n) * fibonacci(n);
}

__device__ int (*functions[2])(int) = {fibonacci, squared};

extern "C" {

__global__ void direct(int* values) {
  *values = fibonacci(*values);
}

__global__ void pointed(int* values) {
  *values = functions[*values](3);
}

__global__ void empty() {}

__global__ void __launch_bounds__(128) stored(int* values) {
  __shared__ int shared[12288];
  volatile int own[16];
  own[values[0]] = shared[values[1]] = 1;
  __syncthreads();
  values[0] = own[values[2]] + shared[values[3]];
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
__global__ void __launch_bounds__(384, 1) specialised(volatile int* values) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    values[0] = 1;
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
    values[1] = 2;
  }
}
#endif
}
