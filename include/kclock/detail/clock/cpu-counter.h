// A CPU's constant-rate counter, which all its cores share, and the number of the core.
//
// `__builtin_readcyclecounter` will not do: on AArch64 and RISC-V it can give a counter that traps in user
// code, or a constant 0. No fence is added, so a read costs what the bare instruction does.

#ifndef KCLOCK_DETAIL_CLOCK_CPU_COUNTER_H
#define KCLOCK_DETAIL_CLOCK_CPU_COUNTER_H

#include "../platform.h"

#if defined(__x86_64__) && defined(KC_DETAIL_OPENCL)
// The builtins return `long long`, which has 128 bits in OpenCL C and makes the compiler abort.
kc_u64 kc_detail_rdtsc(void) __asm__("llvm.readcyclecounter");
#elif defined(__x86_64__) && defined(__clang__)
// DPC++'s native CPU target refuses the x86 builtin.
#define kc_detail_rdtsc __builtin_readcyclecounter
#elif defined(__x86_64__) && defined(KC_DETAIL_OPENMP)
// GCC's compilers for GPUs are handed this code too, and cannot read another processor's builtins.
KC_DETAIL_FUNCTION kc_u64 kc_detail_rdtsc(void) {
  kc_u64 low, high;
  __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
  return high << 32 | low;
}
#elif defined(__x86_64__)
#define kc_detail_rdtsc __builtin_ia32_rdtsc
#endif

KC_DETAIL_FUNCTION kc_u64 kc_detail_cpu_ticks(void) {
  kc_u64 ticks;
#if defined(__x86_64__)
  ticks = kc_detail_rdtsc();
#elif defined(__aarch64__)
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
  __asm__ volatile("rdtime %0" : "=r"(ticks));
#endif
  return ticks;
}

// 0 where only a measurement can tell.
KC_DETAIL_FUNCTION kc_u64 kc_detail_cpu_hertz(void) {
  kc_u64 hertz = 0;
#ifdef __aarch64__
  __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
#endif
  return hertz;
}

// DPC++'s native CPU target takes no assembly.
#if defined(__linux__) && !defined(__SYCL_DEVICE_ONLY__)
#define KC_DETAIL_UNIT_ID() kc_detail_cpu_core()

KC_DETAIL_FUNCTION kc_u32 kc_detail_cpu_core(void) {
  kc_u32 core = 0;
#if defined(__x86_64__)
  // Linux keeps the core in the low 12 bits of TSC_AUX, and its node above them.
  __asm__ volatile("rdtscp" : "=c"(core) : : "rax", "rdx");
  core &= 0xfff;
#elif defined(__aarch64__)
  // The system call getcpu(&core, NULL), which has number 168 here and on RISC-V.
  __asm__ volatile("mov x0, %0\n\tmov x1, 0\n\tmov x8, 168\n\tsvc 0"
                   :
                   : "r"(&core)
                   : "x0", "x1", "x8", "memory");
#else
  __asm__ volatile("mv a0, %0\n\tli a1, 0\n\tli a7, 168\n\tecall"
                   :
                   : "r"(&core)
                   : "a0", "a1", "a7", "memory");
#endif
  return core;
}
#endif

#endif
