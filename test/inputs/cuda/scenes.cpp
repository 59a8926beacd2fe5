// One scene for each way of loading and launching.

#include <sys/wait.h>

#include <thread>

#include "stage.hpp"

namespace {

void each() {
  const CUfunction function = load();
  for (const unsigned blocks : numbers) launch(function, blocks);
}

void unoptimised() {
  CUjit_option name = CU_JIT_OPTIMIZATION_LEVEL;
  void* level = nullptr;
  CUmodule module;
  CHECK(cuModuleLoadDataEx(&module, image.data(), 1, &name, &level));
  launch(functionIn(module), numbers.at(0));
}

void waited() {
  const CUfunction function = load();
  for (const unsigned blocks : numbers) {
    launch(function, blocks);
    CHECK(cuCtxSynchronize());
  }
}

// It waits by a copy, as others do by an event or by polling.
void copied() {
  const CUfunction function = load();
  for (const unsigned blocks : numbers) {
    unsigned value;
    launch(function, blocks);
    CHECK(cuMemcpyDtoH(&value, sum, sizeof value));
  }
}

void both() {
  CUmodule module;
  CHECK(cuModuleLoadData(&module, image.data()));
  for (const unsigned blocks : numbers) {
    launch(functionIn(module), blocks);
    launch(functionIn(module, "rounds"), blocks);
  }
}

void loads() {
  CUmodule module;
  CUlibrary library;
  CUfunction function;
  const auto useModule = [&](unsigned blocks) {
    launch(functionIn(module), blocks);
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(module));
  };
  CHECK(cuModuleLoad(&module, path));
  useModule(1);
  CHECK(cuModuleLoadDataEx(&module, image.data(), 0, nullptr, nullptr));
  useModule(2);
  // As the runtime gives it.
  const struct {
    unsigned magic = 0x466243B1, version = 1;
    const void *fatbin = image.data(), *name = nullptr;
  } wrapper;
  CHECK(cuLibraryLoadData(&library, &wrapper, nullptr, nullptr, 0, nullptr, nullptr, 0));
  launch(kernelIn(library), 3);
  CHECK(cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(kernelIn(library))));
  launch(function, 4);
  CHECK(cuCtxSynchronize());
  CHECK(cuLibraryUnload(library));
  CHECK(cuLibraryLoadFromFile(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cuLibraryGetModule(&module, library));
  launch(functionIn(module), 5);
  CHECK(cuModuleLoadFatBinary(&module, image.data()));
  useModule(6);
}

void constant() {
  CUmodule module;
  CUdeviceptr weight;
  CHECK(cuModuleLoadData(&module, image.data()));
  CHECK(cuModuleGetGlobal(&weight, nullptr, module, "weight"));
  for (const unsigned value : {10, 1000}) {
    CHECK(cuMemcpyHtoD(weight, &value, sizeof value));
    launch(functionIn(module), 3);
  }
}

void calls() {
  const CUfunction function = load();
  CHECK(cuLaunchKernel(function, 2, 3, 4, 8, 6, 2, 0, CU_STREAM_LEGACY, parameters, nullptr));
  CHECK(cuLaunchKernel_ptsz(function, 3, 1, 1, threads, 1, 1, 0, nullptr, parameters, nullptr));
  CHECK(cuLaunchCooperativeKernel(function, 4, 1, 1, threads, 1, 1, 0, nullptr, parameters));
  const CUlaunchConfig config{5, 1, 1, threads, 1, 1, 0, newStream(), nullptr, 0};
  CHECK(cuLaunchKernelEx(&config, function, parameters, nullptr));
  std::printf("%d\n", cuLaunchKernel(function, 6, 1, 1, 4096, 1, 1, 0, nullptr, parameters, nullptr));
  launch(function, 7);
}

void streams() {
  const CUfunction function = load();
  const CUstream pair[] = {newStream(), newStream()};
  for (size_t index = 0; index < numbers.size(); index++) launch(function, numbers[index], pair[index % 2]);
}

void manyThreads() {
  const CUfunction function = load();
  std::vector<std::thread> all;
  for (const unsigned blocks : numbers) {
    all.emplace_back([=] {
      CHECK(cuCtxSetCurrent(primary));
      for (int index = 0; index < 10; index++) launch(function, blocks, CU_STREAM_PER_THREAD);
      CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    });
  }
  for (std::thread& thread : all) thread.join();
}

// One library in three contexts, each ended in another way.
void contexts() {
  const CUfunction kernel = kernelIn(loadLibrary());
  CUcontext own;
  CHECK(cuCtxCreate_v2(&own, 0, device));
  allocateSum();
  launch(kernel, 1);
  printSum();
  CHECK(cuCtxDestroy(own));
  for (const auto end : {cuDevicePrimaryCtxReset, cuDevicePrimaryCtxRelease}) {
    CHECK(cuCtxSetCurrent(primary));
    allocateSum();
    launch(kernel, end == cuDevicePrimaryCtxReset ? 2 : 3);
    printSum();
    CHECK(end(device));
    if (end == cuDevicePrimaryCtxReset) CHECK(cuDevicePrimaryCtxRelease(device));
    CHECK(cuDevicePrimaryCtxRetain(&primary, device));
  }
  CHECK(cuCtxSetCurrent(primary));
  allocateSum();
  launch(kernel, 4);
}

// The driver refuses a function in any context but its module's.
void foreign() {
  const CUfunction function = load();
  launch(function, 1);
  printSum();
  usleep(100'000);
  CUcontext other;
  CHECK(cuCtxCreate_v2(&other, 0, device));
  std::printf("%d\n", cuLaunchKernel(function, 2, 1, 1, threads, 1, 1, 0, nullptr, parameters, nullptr));
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxDestroy(other));
  CHECK(cuCtxSetCurrent(primary));
  launch(function, 3);
}

// The capture forbids most calls to every thread, while kclock's has a launch to collect and a library to
// replace.
void graph() {
  const CUstream stream = newStream();
  CUgraph captured;
  CUgraphExec executable;
  launch(load(), 1, newStream());
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  const CUfunction kernel = kernelIn(loadLibrary());
  for (const unsigned blocks : {2, 2, 3}) launch(kernel, blocks, stream);
  usleep(50'000);
  CHECK(cuStreamEndCapture(stream, &captured));
  CHECK(cuGraphInstantiate(&executable, captured, 0));
  CHECK(cuGraphDestroy(captured));
  for (unsigned replay = 0; replay < numbers.at(0); replay++) CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuGraphExecDestroy(executable));
}

void changedGraph() {
  CUDA_KERNEL_NODE_PARAMS node{load(), 2, 1, 1, threads, 1, 1, 0, parameters, nullptr, nullptr, nullptr};
  CUgraph built;
  CUgraphNode handle;
  CUgraphExec executable;
  CHECK(cuGraphCreate(&built, 0));
  CHECK(cuGraphAddKernelNode(&handle, built, nullptr, 0, &node));
  CHECK(cuGraphInstantiate(&executable, built, 0));
  CHECK(cuGraphLaunch(executable, nullptr));
  node.func = load("rounds");
  node.gridDimX = 5;
  CHECK(cuGraphExecKernelNodeSetParams(executable, handle, &node));
  CHECK(cuGraphLaunch(executable, nullptr));
}

// Would never end if a launch waited for the device. The first launch may, since it makes the driver load the
// code.
void held() {
  const CUfunction function = load();
  const CUstream stream = newStream();
  launch(function, 1, stream);
  volatile unsigned& gate = hold(stream);
  for (const unsigned blocks : {2, 3}) launch(function, blocks, stream);
  const CUstream free = newStream();
  launch(function, 4, free);
  CHECK(cuStreamSynchronize(free));
  if (!numbers.empty()) std::exit(0);
  gate = 1;
}

void profiler() {
  const CUfunction function = load();
  launch(load("rounds"), 1);
  launch(function, 1);
  CHECK(cuProfilerStart());
  for (const unsigned blocks : {2, 3}) launch(function, blocks);
  CHECK(cuProfilerStop());
  for (const unsigned blocks : {3, 4}) launch(function, blocks);
  CHECK(cuProfilerStart());
  launch(function, 5);
}

void unwaited() {
  each();
  std::exit(3);
}

void forked() {
  each();
  std::fflush(stdout);
  if (fork() == 0) std::exit(0);
  int status;
  wait(&status);
  std::printf("%d\n", status);
  each();
}

void faulty() {
  const CUfunction function = load("fault");
  each();
  printSum();
  usleep(200'000);
  launch(function, 1);
  std::printf("%d\n", cuCtxSynchronize());
  std::exit(4);
}

}  // namespace

int main(int count, char** words) {
  const Scenes scenes = {
      {"each", each},
      {"waited", waited},
      {"both", both},
      {"loads", loads},
      {"constant", constant},
      {"calls", calls},
      {"streams", streams},
      {"threads", manyThreads},
      {"contexts", contexts},
      {"foreign", foreign},
      {"graph", graph},
      {"changed-graph", changedGraph},
      {"held", held},
      {"profiler", profiler},
      {"unwaited", unwaited},
      {"forked", forked},
      {"faulty", faulty},
      {"copied", copied},
      {"unoptimised", unoptimised},
  };
  play(scenes, count, words);
}
