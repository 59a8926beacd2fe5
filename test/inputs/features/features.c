// On the host, or with OpenMP in a target region.

#include <kclock/kclock.h>

static __attribute__((noinline)) void meet(void) {
  __asm__ volatile("");
}

int main(void) {
  KC_SESSION();
#ifdef _OPENMP
#pragma omp target
#endif
  {
#include "body.h"
  }
  return 0;
}
