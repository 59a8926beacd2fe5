// Scenes at the edges of the driver's specification, and in a process that is short of something.

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>

#include <cerrno>

#include "stage.hpp"

namespace {

bool refusesThreads = false, exitsInThreads = false;
size_t largestAllocation = SIZE_MAX;

// The green context holds the last reference to the primary one, which ends with it.
void green() {
  CUgreenCtx green;
  CUcontext context;
  const CUfunction function = load();
  CHECK(cuGreenCtxCreate(&green, nullptr, device, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuCtxFromGreenCtx(&context, green));
  CHECK(cuCtxPushCurrent(context));
  launch(function, 1);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxPopCurrent(&context));
  CHECK(cuDevicePrimaryCtxRelease(device));
  launch(function, 2);
  printSum();
  CHECK(cuGreenCtxDestroy(green));
  std::exit(0);
}

// A function of the second context may have the handle that another had in the first.
void reborn() {
  const CUlibrary library = loadLibrary();
  CUmodule module;
  CUfunction all[3];
  const CUcontext first = newContext();
  CHECK(cuLibraryGetModule(&module, library));
  for (const char* name : {"tally", "rounds", "fault"}) functionIn(module, name);
  CHECK(cuCtxDestroy(first));
  newContext();
  CHECK(cuLibraryGetModule(&module, library));
  CHECK(cuModuleEnumerateFunctions(all, 3, module));
  for (const CUfunction function : all) {
    const char* name;
    CHECK(cuFuncGetName(&name, function));
    if (name == std::string("tally")) launch(function, 2);
  }
}

// A stream is held up until a hundred launches of another kernel have been made.
void gated() {
  const CUfunction function = load(), other = load("rounds");
  const CUstream held = newStream(), free = newStream();
  launch(function, 1, free);
  CHECK(cuCtxSynchronize());
  volatile unsigned& gate = hold(held);
  launch(function, 5, free);
  CHECK(cuStreamSynchronize(free));
  for (int count = 0; count < 100; count++) launch(other, 1, held);
  gate = 1;
}

// A graph with kernels of a module and of a library in another context, and one in that of its stream.
void spanning() {
  const CUfunction kernel = kernelIn(loadLibrary());
  CUgraph graph;
  CUgraphExec executable;
  CUfunction function;
  CHECK(cuGraphCreate(&graph, 0));
  const auto add = [&](CUfunction function, unsigned blocks) {
    CUgraphNode handle;
    const CUDA_KERNEL_NODE_PARAMS node{function, blocks, 1, 1, threads, 1, 1, 0, parameters, {}, {}, {}};
    CHECK(cuGraphAddKernelNode(&handle, graph, nullptr, 0, &node));
  };
  newContext();
  add(load("rounds"), 1);
  CHECK(cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(kernel)));
  add(function, 2);
  CHECK(cuCtxSetCurrent(primary));
  add(kernel, 3);
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, nullptr));
}

// The handler is entered before the first launch, so it runs after kclock's.
void farewell() {
  static const CUfunction function = load();
  std::atexit([] { launch(function, 3); });
  launch(function, 2);
}

void idle() {
  launch(load(), 1);
}

void threadless() {
  const CUfunction function = load();
  refusesThreads = true;
  launch(function, 1);
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  std::printf("%d\n", sigismember(&blocked, SIGTERM));
}

// As a signal handler may, at a moment when the shim holds a lock.
void interrupted() {
  const CUfunction function = load();
  std::atexit([] { cuDevicePrimaryCtxRelease(device); });
  alarm(60);
  exitsInThreads = true;
  launch(function, 1);
  std::exit(1);
}

void starved() {
  largestAllocation = image.size() - 1;
  const CUfunction function = load("rounds");
  largestAllocation = SIZE_MAX;
  launch(function, 1);
  launch(load(), 2);
}

}  // namespace

extern "C" {

void* __libc_malloc(size_t);

void* malloc(size_t bytes) {
  return bytes > largestAllocation ? nullptr : __libc_malloc(bytes);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*), void* data) {
  const auto real = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  if (exitsInThreads) std::exit(0);
  return refusesThreads ? EAGAIN : real(thread, attributes, work, data);
}
}

int main(int count, char** words) {
  const Scenes scenes = {
      {"green", green}, {"reborn", reborn},         {"spanning", spanning}, {"farewell", farewell},
      {"idle", idle},   {"threadless", threadless}, {"starved", starved},   {"interrupted", interrupted},
      {"gated", gated}};
  play(scenes, count, words);
}
