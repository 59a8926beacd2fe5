// Loads the driver as it runs, and finds its functions as runtimes do: late dlsym|legacy|per-thread IMAGE.

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#define TEXT(name) #name
// The argument of TEXT has been expanded to the function's symbol, such as cuMemAlloc_v2.
#define CALL(name, ...) check(reinterpret_cast<decltype(&name)>(find(#name, TEXT(name)))(__VA_ARGS__), #name)

namespace {

void* driver;
std::string way;

void check(CUresult result, const char* name) {
  if (result == CUDA_SUCCESS) return;
  std::printf("%s gave %d\n", name, result);
  std::exit(1);
}

void* find(const char* name, const char* symbol) {
  if (way == "dlsym") return dlsym(driver, symbol);
  auto getAddress = reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"));
  // The runtime first asks this function for itself.
  check(getAddress("cuGetProcAddress", reinterpret_cast<void**>(&getAddress), 12000, 0, nullptr), name);
  void* function = nullptr;
  const auto flags =
      way == "legacy" ? CU_GET_PROC_ADDRESS_LEGACY_STREAM : CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  check(getAddress(name, &function, 12000, flags, nullptr), name);
  return function;
}

}  // namespace

int main(int, char** words) {
  way = words[1];
  if (!(driver = dlopen("libcuda.so.1", RTLD_NOW))) {
    std::puts(dlerror());
    return 77;
  }
  CUcontext context;
  CUmodule module;
  CUfunction function;
  CUdeviceptr sum;
  unsigned value = 0;
  void* parameters[] = {&sum};
  CALL(cuInit, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  CALL(cuModuleLoad, &module, words[2]);
  CALL(cuModuleGetFunction, &function, module, "tally");
  CALL(cuMemAlloc, &sum, sizeof value);
  CALL(cuMemcpyHtoD, sum, &value, sizeof value);
  CALL(cuLaunchKernel, function, 7, 1, 1, 96, 1, 1, 0, nullptr, parameters, nullptr);
  CALL(cuMemcpyDtoH, &value, sum, sizeof value);
  std::printf("%u\n", value);
}
