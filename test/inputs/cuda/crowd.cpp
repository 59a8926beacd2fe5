// Threads that launch, load, replay and end contexts all at once, while the first one forks; and a long run.

#include <sys/resource.h>
#include <sys/wait.h>

#include <thread>

#include "stage.hpp"

namespace {

CUfunction shared;

void launching(CUstream stream) {
  launch(shared, 1, stream);
  launch(shared, 1, CU_STREAM_PER_THREAD);
  CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
}

void loading(CUstream stream) {
  const CUlibrary library = loadLibrary();
  launch(kernelIn(library), 2, stream);
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuLibraryUnload(library));
  CUcontext same;
  CHECK(cuDevicePrimaryCtxRetain(&same, device));
  CHECK(cuDevicePrimaryCtxRelease(device));
}

void replaying(CUstream stream) {
  CUgraph graph;
  CUgraphExec executable;
  const CUfunction function = load();
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  launch(function, 3, stream);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphLaunch(executable, stream));
  CHECK(cuGraphExecDestroy(executable));
}

void ending(CUstream) {
  CUcontext own;
  CHECK(cuCtxCreate_v2(&own, 0, device));
  launch(load(), 4);
  CHECK(cuCtxSynchronize());
  CHECK(cuCtxDestroy(own));
}

void forkAndWait() {
  CUcontext context;
  if (fork() == 0) _exit(cuCtxGetCurrent(&context) != cuCtxSynchronize());
  int status;
  wait(&status);
  if (status != 0) std::exit(1);
}

void crowd() {
  shared = load();
  std::vector<std::thread> all;
  for (const auto work : {launching, launching, loading, loading, replaying, replaying, ending, ending}) {
    all.emplace_back([work] {
      CHECK(cuCtxSetCurrent(primary));
      const CUstream stream = newStream();
      for (unsigned round = 0; round < numbers.at(0); round++) work(stream);
    });
  }
  for (int child = 0; child < 3; child++) forkAndWait();
  for (std::thread& thread : all) thread.join();
}

long peakKilobytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// Prints by how much the process has grown since the first tenth.
void marathon() {
  const CUfunction function = load();
  long early = 0;
  for (unsigned index = 0; index < numbers.at(0); index++) {
    launch(function, 1);
    if (index == numbers[0] / 10) early = peakKilobytes();
  }
  std::printf("%ld\n", peakKilobytes() - early);
}

}  // namespace

int main(int count, char** words) {
  play({{"crowd", crowd}, {"marathon", marathon}}, count, words);
}
