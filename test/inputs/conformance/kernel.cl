#include <kclock/kclock.h>

void spend(void) {
  for (volatile int turn = 0; turn < 20; turn++) {
  }
}

#define HELPER
#include "cases.h"

kernel void cases(global ulong* unused) {
  run(0, get_local_id(0), get_group_id(0));
}
