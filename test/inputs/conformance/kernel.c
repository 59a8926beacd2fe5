// On the host, or with OpenMP in a target region.

#include <kclock/kclock.h>

static void spend(void) {
  for (volatile int turn = 0; turn < 20; turn++) {
  }
}

#define HELPER static
#define RECORDS_ITSELF
#include "cases.h"

int main(int count, __attribute__((unused)) char** words) {
  KC_SESSION();
#ifdef _OPENMP
#pragma omp target
#endif
  {
    KC_KERNEL("cases");
    run(PASSED, 0, count - 1);
  }
  return 0;
}
