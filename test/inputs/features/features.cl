#include <kclock/kclock.h>

__attribute__((noinline)) void meet(void) {
  barrier(CLK_GLOBAL_MEM_FENCE);
}

kernel void features(global ulong* unused) {
#include "body.h"
}
