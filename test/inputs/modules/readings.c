// Prints clock readings that must increase, taken in each way that C gives a compiler to call a clock.

#include <stdio.h>

typedef unsigned uint2 __attribute__((ext_vector_type(2)));

// `const` is a lie that would let two reads become one.
__attribute__((const)) unsigned long clock_read_sub_group(void);
unsigned long clock_read_work_group();
unsigned long clock_read_device(void);
uint2 clock_read_hilo_device(void);
__attribute__((overloadable)) unsigned long __spirv_ReadClockKHR(int scope);
unsigned long retired_clock(void) __asm__("llvm.ptx.read.clock64");

unsigned long (*volatile through_pointer)(void) = clock_read_device;
volatile int scope = 2;

__attribute__((const, noinline)) static unsigned long wrapped(void) {
  return clock_read_sub_group();
}

static unsigned long joined(uint2 words) {
  return (unsigned long)words.y << 32 | words.x;
}

// Emulated counters step slowly.
static void show(unsigned long reading) {
  printf("%lu\n", reading);
  for (volatile int step = 0; step < 100000; step++) continue;
}

int main(void) {
  show(clock_read_sub_group());
  show(clock_read_sub_group());
  show(wrapped());
  show(wrapped());
  show(clock_read_work_group());
  show(joined(clock_read_hilo_device()));
  show(through_pointer());
  show(__spirv_ReadClockKHR(scope));
  show(retired_clock());
}
