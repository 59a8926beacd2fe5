// Sums, products and fused sums of every floating-point type, with operands of every kind.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename Number>
__global__ void compute(Number* all, Number u, Number v) {
  Number* own = all + 32 * threadIdx.x;
  own[0] = own[1] * own[2] + own[3];
  own[4] = own[5] * own[6];
  own[7] = own[8] + own[9];
  own[10] = own[11] * u + own[12];
  own[13] = own[14] * own[15] + u;
  own[16] = u * v;
  own[17] = u + v;
  own[18] = u * u + v;
}

template __global__ void compute(float*, float, float);
template __global__ void compute(double*, double, double);
template __global__ void compute(half2*, half2, half2);
template __global__ void compute(nv_bfloat162*, nv_bfloat162, nv_bfloat162);
