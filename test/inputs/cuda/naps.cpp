// Launches of one kernel and grid that reach the device in different ways, and programs that the device waits
// for.

#include <dlfcn.h>
#include <signal.h>

#include "stage.hpp"

namespace {

constexpr unsigned blocks = 2, shortNap = 1, longNap = 500;

void nap(CUfunction function, unsigned microseconds, CUstream stream = nullptr,
         decltype(&cuLaunchKernel) call = cuLaunchKernel) {
  void* arguments[] = {&sum, &microseconds};
  CHECK(call(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr));
}

void addNap(CUgraph graph, CUfunction function, unsigned microseconds) {
  void* arguments[] = {&sum, &microseconds};
  const CUDA_KERNEL_NODE_PARAMS node{function, blocks, 1, 1, threads, 1, 1, 0, arguments, {}, {}, {}};
  CUgraphNode handle;
  CHECK(cuGraphAddKernelNode(&handle, graph, nullptr, 0, &node));
}

CUgraph newGraph() {
  CUgraph graph;
  CHECK(cuGraphCreate(&graph, 0));
  return graph;
}

CUgraphExec instantiate(CUgraph graph, unsigned long long flags = 0) {
  CUgraphExec executable;
  CHECK(cuGraphInstantiate(&executable, graph, flags));
  return executable;
}

CUgraphExec graphOfNap(CUfunction function, unsigned long long flags = 0) {
  const CUgraph graph = newGraph();
  addNap(graph, function, longNap);
  return instantiate(graph, flags);
}

CUcontext newGreenContext() {
  CUgreenCtx green;
  CUcontext context;
  CHECK(cuGreenCtxCreate(&green, nullptr, device, CU_GREEN_CTX_DEFAULT_STREAM));
  CHECK(cuCtxFromGreenCtx(&context, green));
  return context;
}

// Three short launches in the primary context, with `between` in another after the first and the second.
template <typename Work>
void alternate(CUfunction function, CUcontext other, Work between) {
  for (int turn = 0; turn < 3; turn++) {
    CHECK(cuCtxSetCurrent(primary));
    nap(function, shortNap);
    CHECK(cuCtxSynchronize());
    if (turn == 2) return;
    CHECK(cuCtxSetCurrent(other));
    between();
    CHECK(cuCtxSynchronize());
  }
}

void green() {
  const CUfunction function = load("sleeper");
  alternate(function, newGreenContext(), [&] { nap(function, longNap); });
}

void greenGraph() {
  const CUfunction function = load("sleeper");
  const CUgraphExec graph = graphOfNap(function);
  alternate(function, newGreenContext(), [&] { CHECK(cuGraphLaunch(graph, nullptr)); });
}

void foreignGraph() {
  const CUfunction function = load("sleeper");
  const CUgraphExec graph = graphOfNap(function);
  alternate(function, newContext(), [&] { CHECK(cuGraphLaunch(graph, nullptr)); });
}

// The second short launch is submitted before the long one, and runs after it.
void greenOverlap() {
  const CUfunction function = load("sleeper");
  const CUstream stream = newStream();
  nap(function, shortNap, stream);
  CHECK(cuCtxSynchronize());
  volatile unsigned& gate = hold(stream);
  nap(function, shortNap, stream);
  CHECK(cuCtxPushCurrent(newGreenContext()));
  nap(function, longNap);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxPopCurrent(nullptr));
  gate = 1;
}

// No shim is in the way of a driver that is opened by its path.
void unseen() {
  const CUfunction function = load("sleeper");
  const auto call = reinterpret_cast<decltype(&cuLaunchKernel)>(
      dlsym(dlopen(std::getenv("DRIVER"), RTLD_NOW), "cuLaunchKernel"));
  alternate(function, primary, [&] { nap(function, longNap, nullptr, call); });
}

CUgraphExec parentOf(CUgraphExec child) {
  void* arguments[] = {&child};
  const CUDA_KERNEL_NODE_PARAMS node{load("parent"), 1, 1, 1, 1, 1, 1, 0, arguments, {}, {}, {}};
  const CUgraph graph = newGraph();
  CUgraphNode handle;
  CHECK(cuGraphUpload(child, nullptr));
  CHECK(cuGraphAddKernelNode(&handle, graph, nullptr, 0, &node));
  return instantiate(graph);
}

void fromDevice() {
  const CUfunction function = load("sleeper");
  const CUgraphExec graph = parentOf(graphOfNap(function, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
  CHECK(cuGraphLaunch(graph, nullptr));
  alternate(function, primary, [&] { CHECK(cuGraphLaunch(graph, nullptr)); });
}

// The body is built node by node, and the host never launches its kernel.
void conditional() {
  const CUgraph graph = newGraph();
  CUgraphNode handle;
  CUgraphNodeParams node{};
  node.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
  node.conditional = {0, CU_GRAPH_COND_TYPE_IF, 1, nullptr, primary};
  CHECK(cuGraphConditionalHandleCreate(&node.conditional.handle, graph, primary, 1,
                                       CU_GRAPH_COND_ASSIGN_DEFAULT));
  CHECK(cuGraphAddNode(&handle, graph, nullptr, nullptr, 0, &node));
  addNap(node.conditional.phGraph_out[0], load("sleeper"), longNap);
  const CUgraphExec executable = instantiate(graph);
  CHECK(cuProfilerStart());
  for (int replay = 0; replay < 2; replay++) CHECK(cuGraphLaunch(executable, nullptr));
}

void clusters() {
  const CUfunction function = load("clustered");
  unsigned microseconds = shortNap;
  void* arguments[] = {&sum, &microseconds};
  for (const unsigned count : numbers) {
    CHECK(cuLaunchKernel(function, count, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cuCtxSynchronize());
  }
}

// The first launch comes behind a stream that waits for the program, and so does one in another stream.
void heldFirst() {
  const CUfunction function = load("sleeper");
  const CUstream stream = newStream();
  volatile unsigned& gate = hold(stream);
  nap(function, 1, stream);
  nap(function, 2, stream);
  if (!numbers.empty()) nap(function, 3, newStream());
  gate = 1;
}

void heldLoad() {
  volatile unsigned& gate = hold(newStream());
  const CUfunction function = load("sleeper");
  gate = 1;
  nap(function, shortNap);
}

// The program gives up a reference to its context, and exits, while the stream still waits.
void heldLast() {
  const CUfunction function = load("sleeper");
  const CUstream stream = newStream();
  nap(function, 1, stream);
  hold(stream);
  nap(function, 2, stream);
  CHECK(cuDevicePrimaryCtxRetain(&primary, device));
  CHECK(cuDevicePrimaryCtxRelease(device));
  std::exit(0);
}

void crash() {
  nap(load("sleeper"), shortNap);
  printSum();
  std::fflush(stdout);
  _exit(0);
}

// The recorder is stopped after one launch, and stays so beyond the program's end.
void stopped() {
  const CUfunction function = load("sleeper");
  for (unsigned index = 0; index < numbers.at(0); index++) {
    nap(index < numbers.at(1) ? function : load("sleeper"), shortNap);
    CHECK(cuCtxSynchronize());
    if (index == 0) kill(std::atoi(std::getenv("RECORDER_PID")), SIGSTOP);
  }
}

}  // namespace

int main(int count, char** words) {
  const Scenes scenes = {{"green", green},
                         {"green-graph", greenGraph},
                         {"foreign-graph", foreignGraph},
                         {"green-overlap", greenOverlap},
                         {"unseen", unseen},
                         {"from-device", fromDevice},
                         {"conditional", conditional},
                         {"clusters", clusters},
                         {"held-first", heldFirst},
                         {"held-load", heldLoad},
                         {"held-last", heldLast},
                         {"crash", crash},
                         {"stopped", stopped}};
  play(scenes, count, words);
}
