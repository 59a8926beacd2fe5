// A target region whose zone has only the context of the host's block.

#include <kclock/kclock.h>

int main(void) {
  KC_SESSION();
  KC_KERNEL("host");
#pragma omp target
  { KC_ZONE("on the device"); }
  return 0;
}
