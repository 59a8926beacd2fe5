// `KERNEL(name) { ... }` is device code with an array `out` of 64-bit words, in whatever language this is.

#if defined(__OPENCL_C_VERSION__)
#define KERNEL(name) void name(global ulong* out)
#elif defined(__clang__) && (defined(__CUDA__) || defined(__HIP__))
#define KERNEL(name) extern "C" __attribute__((global)) void name(unsigned long long* out)
#elif defined(__CUDACC__)
#define KERNEL(name) extern "C" __global__ void name(unsigned long long* out)
#elif defined(SYCL_LANGUAGE_VERSION) && defined(__INTEL_LLVM_COMPILER)
#define KERNEL(name) extern "C" __attribute__((sycl_device)) void name(unsigned long long* out)
#elif defined(SYCL_LANGUAGE_VERSION)
#define KERNEL(name) extern "C" [[clang::sycl_external]] void name(unsigned long long* out)
#elif defined(_OPENMP)
#define PRAGMA(text) _Pragma(#text)
#define KERNEL(name)                  \
  void name(unsigned long long* out); \
  PRAGMA(omp declare target(name)) void name(unsigned long long* out)
#elif defined(__cplusplus)
#define KERNEL(name) extern "C" void name(unsigned long long* out)
#else
#define KERNEL(name) void name(unsigned long long* out)
#endif

// Two reads with nothing between them, which is when compilers merge them.
#define TWO_READS(name, read)          \
  KERNEL(name) {                       \
    const unsigned long first = read;  \
    const unsigned long second = read; \
    out[0] = first;                    \
    out[1] = second;                   \
  }
