// `KC_SESSION` where it is awkward: as the program's first call of CUDA, and while a stream is being
// captured, on that device and on another. There is no `KC_LAUNCH`.

#include <kclock/kclock.h>

#include <cstdio>

__global__ void marked() {
  KC_KERNEL("marked");
}

int main() {
  KC_SESSION();
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  KC_SESSION();
  cudaSetDevice(1);
  KC_SESSION();
  cudaSetDevice(0);
  std::printf("error %d\n", cudaStreamEndCapture(stream, &graph));
  marked<<<3, 32>>>();
}
