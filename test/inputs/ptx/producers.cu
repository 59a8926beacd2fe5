// Kernels whose producers just fit the 24 registers that setmaxnreg leaves them.

#define PIPELINE extern "C" __global__ void __launch_bounds__(384, 1)

static __device__ bool isProducer(volatile unsigned* data) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    return true;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
  data[threadIdx.x] = 0;
  return false;
}

template <int count>
static __device__ void step(volatile unsigned* out, unsigned (&live)[count], int turn) {
#pragma unroll
  for (int index = 0; index < count; index++) *out = live[index] = live[index] * 3 + turn;
}

PIPELINE allLanes(volatile unsigned* data, int turns) {
  if (!isProducer(data)) return;
  unsigned live[16];
#pragma unroll
  for (int index = 0; index < 16; index++) live[index] = data[threadIdx.x + 128 * index];
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) step(data + threadIdx.x, live, turn);
}

static __device__ void wait(int parity) {
  __shared__ unsigned long long empty;
  asm volatile(
      "{ .reg .pred ready; again: mbarrier.try_wait.parity.shared.b64 ready, [%0], %1; @!ready bra again; }"
      :
      : "r"((unsigned)__cvta_generic_to_shared(&empty)), "r"(parity));
}

// Its values fit only in uniform registers.
PIPELINE oneLane(volatile unsigned* data, int turns) {
  if (!isProducer(data)) return;
  if (threadIdx.x % 128 != 0) return;
  unsigned live[24];
#pragma unroll
  for (int index = 0; index < 24; index++) live[index] = blockIdx.x * (index + 2) + turns;
#pragma unroll 1
  for (int turn = 0; turn < turns; turn++) {
    wait(turn & 1);
    step(data, live, turn);
  }
}
