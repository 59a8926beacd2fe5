// Kernels whose times are known, since only sleeping takes time in the interpreter. They need no header, so
// Clang compiles them without the toolkit. A comment names each line that a test looks for.

#ifndef __NVCC__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#endif

#define KERNEL extern "C" __global__ void
#define INLINE static __device__ inline __attribute__((always_inline))
#define APART static __device__ __attribute__((noinline))
#define SLEEP(ns) asm volatile("nanosleep.u32 %0;" ::"r"(ns) : "memory")
#define BARRIER() asm volatile("bar.sync 0;" ::: "memory")
#define READ(name, special) \
  unsigned name;            \
  asm("mov.u32 %0, %%" special ";" : "=r"(name))

KERNEL nested(unsigned* out, unsigned turns) {
  READ(thread, "tid.x");
  unsigned value = thread;
  SLEEP(7);
#pragma unroll 1
  for (unsigned row = 0; row < turns; row++) {  // rows
    SLEEP(100);
#pragma unroll 1
    for (unsigned column = 0; column < turns + 1; column++) {  // columns
      SLEEP(10);
      value = value * 3 + column;
    }
  }
  out[thread] = value;
}

KERNEL ragged(unsigned* out, unsigned turns) {
  READ(thread, "tid.x");
  unsigned value = 1;
#pragma unroll 1
  for (unsigned turn = 0; turn < turns + thread % 4; turn++) {  // ragged
    SLEEP(10);
    value = value * 5 + turn;
  }
  out[thread] = value;
}

// The barrier opens only because the threads that returned have ended.
KERNEL skewed(unsigned* out, unsigned count) {
  __shared__ unsigned shared[128];
  READ(thread, "tid.x");
  if (thread >= count) return;
  shared[thread] = thread * thread;
  SLEEP(100 * (thread / 32));
  BARRIER();  // skewed
  out[thread] = shared[count - 1 - thread];
}

APART unsigned leaf(unsigned value, unsigned turns) {
#pragma unroll 1
  for (unsigned turn = 0; turn < turns; turn++) {  // leaf
    SLEEP(10);
    value = value * 7 + 1;
  }
  return value;
}

APART unsigned branch(unsigned value, unsigned turns) {
  SLEEP(100);
  return leaf(value, 2 * turns) + 1;  // leaf from branch
}

KERNEL calls(unsigned* out, unsigned turns) {
  READ(thread, "tid.x");
  unsigned value = leaf(thread, turns);  // leaf from kernel
  out[thread] = branch(value, turns);    // branch
}

APART void quit(bool isMeant) {
  SLEEP(10);
  if (isMeant) asm volatile("exit;");
}

KERNEL quits(unsigned* out, unsigned turns) {
  READ(thread, "tid.x");
#pragma unroll 1
  for (unsigned turn = 0; turn < turns; turn++) {
    BARRIER();  // before quit
    out[thread] += turn + 1;
    quit(turn == thread / 32);
  }
}

INLINE void meet() {
  BARRIER();  // inlined
}

KERNEL inlined(unsigned* out, unsigned ns) {
  READ(thread, "tid.x");
  SLEEP(thread < 32 ? 0 : ns);
  meet();  // caller
  SLEEP(thread < 32 ? 2 * ns : 0);
  meet();  // second caller
  out[thread] = thread;
}

// One name begins with the other.
KERNEL add(unsigned* out, unsigned value) {
  SLEEP(1);
  out[0] = value + 1;
}

KERNEL add2(unsigned* out, unsigned value) {
  SLEEP(2);
  out[0] = value + 2;
}

KERNEL bare() {
  SLEEP(5);
}
