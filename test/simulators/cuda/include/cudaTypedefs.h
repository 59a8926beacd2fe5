// The versions of CUDA that brought each form of a function, for `cuGetProcAddress`. The stand-in reads only
// the names. A function that is missing here is found only if its symbol has no suffix.

typedef void (*PFN_cuGetProcAddress_v11030)(), (*PFN_cuGetProcAddress_v12000)();
typedef void (*PFN_cuMemAlloc_v2000)(), (*PFN_cuMemAlloc_v3020)();
typedef void (*PFN_cuMemcpyHtoD_v2000)(), (*PFN_cuMemcpyHtoD_v3020)();
typedef void (*PFN_cuMemcpyDtoH_v2000)(), (*PFN_cuMemcpyDtoH_v3020)();
