// What `kernels.cu` takes from the toolkit's headers, for a Clang that has none.

#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#define __shared__ __attribute__((shared))
#define __trap() asm volatile("trap;")
#define atomicAdd(address, value) __nvvm_atom_add_gen_i(reinterpret_cast<int*>(address), value)

#include <__clang_cuda_builtin_vars.h>
