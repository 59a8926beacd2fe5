// A module of its own, whose kernel and launcher are named by -DNAME and -DLAUNCH.

#include <kclock/kclock.h>

static __global__ void kernel() {
  KC_KERNEL(NAME);
  KC_ZONE("inside");
  __nanosleep(30);
}

void LAUNCH() {
  kernel<<<1, 32>>>();
}
