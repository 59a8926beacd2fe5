// What the driver-API programs share. Each is run as PROGRAM SCENE IMAGE [NUMBER...], and the size of a grid
// says which launch it was.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

#define CHECK(call) check(call, #call)

extern "C" {
CUresult cuProfilerStart();
CUresult cuProfilerStop();
decltype(cuLaunchKernel) cuLaunchKernel_ptsz;
// The header's name for it means a function that only newer drivers have.
CUresult cuCtxCreate_v2(CUcontext*, unsigned, CUdevice);
}

constexpr unsigned threads = 96;

inline const char* path;
inline std::string image;
inline std::vector<unsigned> numbers;
inline CUdevice device;
inline CUcontext primary;
inline CUdeviceptr sum;
inline void* parameters[] = {&sum};

inline void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  std::printf("%s gave %d\n", call, result);
  std::exit(1);
}

inline CUfunction functionIn(CUmodule module, const char* name = "tally") {
  CUfunction function;
  CHECK(cuModuleGetFunction(&function, module, name));
  return function;
}

inline CUfunction load(const char* name = "tally") {
  CUmodule module;
  CHECK(cuModuleLoadData(&module, image.data()));
  return functionIn(module, name);
}

inline CUfunction kernelIn(CUlibrary library) {
  CUkernel kernel;
  CHECK(cuLibraryGetKernel(&kernel, library, "tally"));
  return reinterpret_cast<CUfunction>(kernel);
}

inline CUlibrary loadLibrary() {
  CUlibrary library;
  CHECK(cuLibraryLoadData(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  return library;
}

inline void launch(CUfunction function, unsigned blocks, CUstream stream = nullptr) {
  CHECK(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr));
}

inline CUstream newStream() {
  CUstream stream;
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  return stream;
}

inline CUcontext newContext() {
  CUcontext context;
  CHECK(cuCtxCreate_v2(&context, 0, device));
  return context;
}

// The stream's later work waits until the program sets the flag to 1.
inline volatile unsigned& hold(CUstream stream) {
  volatile unsigned* flag;
  CHECK(cuMemAllocHost((void**)&flag, sizeof *flag));
  *flag = 0;
  CHECK(cuStreamWaitValue32(stream, reinterpret_cast<CUdeviceptr>(flag), 1, CU_STREAM_WAIT_VALUE_EQ));
  return *flag;
}

inline void allocateSum() {
  const unsigned zero = 0;
  CHECK(cuMemAlloc(&sum, sizeof zero));
  CHECK(cuMemcpyHtoD(sum, &zero, sizeof zero));
  CHECK(cuCtxSynchronize());
}

inline void printSum() {
  unsigned value;
  CHECK(cuCtxSynchronize());
  CHECK(cuMemcpyDtoH(&value, sum, sizeof value));
  std::printf("%u\n", value);
}

using Scenes = std::map<std::string, void (*)()>;

inline void play(const Scenes& scenes, int count, char** words) {
  std::ifstream file(path = words[2], std::ios::binary);
  image.assign(std::istreambuf_iterator<char>(file), {});
  for (int index = 3; index < count; index++) numbers.push_back(std::atoi(words[index]));
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  CHECK(cuDevicePrimaryCtxRetain(&primary, device));
  CHECK(cuCtxSetCurrent(primary));
  allocateSum();
  scenes.at(words[1])();
  printSum();
}
