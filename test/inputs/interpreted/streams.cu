// What the stand-in runtime and driver must get right, for tests of capture to mean anything: streams SCENE.

#include <atomic>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

__constant__ int base = 10;

__global__ void append(int* number, int digit) {
  __nanosleep(500);
  *number = *number * base + digit;
}

namespace {

int* number;
cudaStream_t first, second;
cudaEvent_t start, end;

void order() {
  static std::atomic<bool> isOpen;
  const cudaHostFn_t gate = [](void*) {
    while (!isOpen) std::this_thread::yield();
  };
  cudaLaunchHostFunc(first, gate, nullptr);
  append<<<1, 1, 0, first>>>(number, 2);
  append<<<1, 1>>>(number, 3);
  cudaEventRecord(end);
  append<<<1, 1, 0, second>>>(number, 1);
  cudaStreamSynchronize(second);
  std::printf("%d, held %d\n", *number, cudaStreamQuery(first) == cudaErrorNotReady);
  cudaStreamWaitEvent(second, end);
  append<<<1, 1, 0, second>>>(number, 4);
  isOpen = true;
}

void replay() {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  for (int digit : {1, 2}) append<<<1, 1, 0, first>>>(number, digit);
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&executable, graph, 0);
  cudaEventRecord(start, first);
  for (int round = 0; round < 2; round++) cudaGraphLaunch(executable, first);
  cudaEventRecord(end, first);
  cudaEventSynchronize(end);
  float ms;
  cudaEventElapsedTime(&ms, start, end);
  std::printf("%.0f ns\n", ms * 1e6);
}

void spoil() {
  cudaGraph_t graph;
  int* more;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  std::thread([&] { std::puts(cudaGetErrorString(cudaMalloc(&more, 4))); }).join();
  std::puts(cudaGetErrorString(cudaStreamEndCapture(first, &graph)));
}

void reset() {
  const int hundred = 100;
  cudaMemcpyToSymbol(base, &hundred, sizeof hundred);
  for (int digit : {1, 2}) append<<<1, 1>>>(number, digit);
  append<<<1, 1>>>(number + 1, 0);
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
  std::printf("%d\n", *number);
  cudaDeviceReset();
  std::puts(cudaGetErrorString(cudaStreamQuery(first)));
  cudaMallocHost(&number, sizeof *number);
  cudaMemcpyFromSymbol(number, base, sizeof *number);
}

void launch() {
  append<<<1, 1>>>(number, 1);
  std::puts(cudaGetErrorString(cudaGetLastError()));
}

}  // namespace

int main(int, char** words) {
  if (const cudaError_t error = cudaMallocHost(&number, sizeof *number)) return error;
  *number = 0;
  cudaStreamCreate(&first);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  for (cudaEvent_t* event : {&start, &end}) cudaEventCreate(event);
  const std::map<std::string, void (*)()> scenes = {
      {"order", order}, {"replay", replay}, {"spoil", spoil}, {"reset", reset}, {"launch", launch}};
  scenes.at(words[1])();
  cudaDeviceSynchronize();
  std::printf("%d\n", *number);
}
