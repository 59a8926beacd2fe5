// CUDA kernels with zones. Only `__nanosleep` takes time in the interpreter. The arguments name a scene and
// give a number.

#include <kclock/kclock.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

// From other files: one of the program's, and one in a shared library.
void launchFromFile();
void launchFromLibrary();

__device__ unsigned ran;

template <unsigned time>
__device__ void stage(KC_CONTEXT) {
  KC_ZONE("stage");
  __nanosleep(time);
}

// Two warps of which the second is half empty. The first produces and the second consumes.
template <unsigned time>
__global__ void roles() {
  KC_KERNEL("roles");
  for (int tile = 0; tile < 3; tile++) {
    if (kc_sub_group_id() == 0) {
      KC_ZONE_WITH("produce", tile);
      stage<time>(kc_context);
      __nanosleep(blockIdx.z);
    } else {
      KC_MARK("idle");
    }
    KC_ZONE("wait");
    __syncthreads();
  }
  atomicAdd(&ran, 1);
}

__device__ __noinline__ void loose() {
  KC_ZONE_ANY("loose");
  __nanosleep(7);
}

__global__ void lanes() {
  KC_KERNEL("lanes");
  stage<10>(kc_context);
  if (threadIdx.x == 20) loose();
  __syncwarp();
  if (threadIdx.x < 5) return;
  stage<100>(kc_context);
  atomicAdd(&ran, 1);
}

// Lanes return from inside a zone, and those that go on have another.
__global__ void guarded(unsigned count) {
  KC_KERNEL("guarded");
  KC_ZONE("outer");
  if (threadIdx.x % 4 == 0 || threadIdx.x >= count) return;
  stage<10>(kc_context);
}

__constant__ float coefficient = 2;

__global__ void diverges() {
  KC_KERNEL("diverges");
  if (threadIdx.x == 3) stage<1000>(kc_context);
  __syncwarp();
  if (threadIdx.x % 2 == 0) {
    KC_ZONE("cheap");
    __nanosleep(1);
  } else {
    KC_ZONE("dear");
    __nanosleep(100);
  }
  __syncwarp();
  KC_ZONE("together");
  __nanosleep(10);
}

__global__ void visits(long count) {
  KC_KERNEL("visits");
  for (long visit = 0; visit < count; visit++) stage<10>(kc_context);
  atomicAdd(&ran, 1);
}

__global__ void unmarked() {
  KC_KEEP(coefficient);
  __nanosleep(50);
}

void shapes(long) {
  for (int launch = 0; launch < 2; launch++) roles<100><<<dim3(2, 3, 2), dim3(8, 2, 3)>>>();
  lanes<<<1, 32>>>();
  guarded<<<1, 64>>>(40);
  diverges<<<1, 32>>>();
  launchFromFile();
  launchFromLibrary();
  unmarked<<<3, 32>>>();
}

template <unsigned flags>
void replay(long count) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreateWithFlags(&stream, flags);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  visits<<<2, 64, 0, stream>>>(1);
  KC_LAUNCH();
  KC_SESSION();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (long launch = 0; launch < count; launch++) cudaGraphLaunch(executable, stream);
}

void many(long count) {
  for (long launch = 0; launch < count; launch++) visits<<<4, 64>>>(5);
}

void drained(long count) {
  for (long launch = 0; launch < count; launch++) {
    visits<<<4, 64>>>(5);
    KC_LAUNCH();
  }
}

void guards(long count) {
  for (long launch = 0; launch < count; launch++) guarded<<<1, 32>>>(20);
}

void wide(long count) {
  visits<<<count, 64>>>(1);
}

void reset(long) {
  drained(1);
  many(1);
  cudaDeviceReset();
}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(long)> scenes = {
      {"shapes", shapes},
      {"replay", replay<cudaStreamDefault>},
      {"replay-non-blocking", replay<cudaStreamNonBlocking>},
      {"replay-drained", [](long count) { replay<cudaStreamNonBlocking>(1), drained(count); }},
      {"many", many},
      {"wide", wide},
      {"guards", guards},
      {"drained", drained},
      {"reset", reset},
      {"visits", [](long count) { visits<<<1, 32>>>(count); }}};
  visits<<<1, 32>>>(3);
  cudaDeviceSynchronize();
  if (!std::getenv("NO_SESSION")) KC_SESSION();
  scenes.at(argv[1])(argc > 2 ? std::atol(argv[2]) : 0);
  unsigned threads = 0;
  cudaDeviceSynchronize();
  cudaMemcpyFromSymbol(&threads, ran, sizeof threads);
  std::printf("%u threads, error %d\n", threads, cudaGetLastError());
}
