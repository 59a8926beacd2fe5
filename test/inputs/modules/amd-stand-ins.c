// Stands in for AMD's intrinsics, so that the arithmetic around them runs on a CPU. The program prints what
// `registers` stores, for the lane that its argument names.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned lane;

static const struct {
  uint16_t header, setup, group_size[3], reserved;
  uint32_t grid_size[3];
} packet = {.group_size = {256, 3, 1}, .grid_size = {UINT32_MAX, 12, 1}};

const void* amd_dispatch_ptr(void) {
  return &packet;
}
unsigned amd_mbcnt_lo(unsigned mask, unsigned sum) {
  return sum + __builtin_popcount(mask & ((1u << lane) - 1));
}
unsigned amd_mbcnt_hi(unsigned mask, unsigned sum) {
  return sum;
}

void registers(unsigned* out);

int main(int argc, char** argv) {
  unsigned out[12];
  lane = atoi(argv[1]);
  registers(out);
  for (int index = 0; index < 12; index++) printf("%u\n", out[index]);
}
