// Prints what the host is told of the first three AMD GPUs' clocks, with no session.

#include <kclock/kclock.h>
#include <stdio.h>

int main(void) {
  printf("hsa %f %f %f\n", kc_ticks_per_second(KC_HSA, 0), kc_ticks_per_second(KC_HSA, 1),
         kc_ticks_per_second(KC_HSA, 2));
  printf("hip %f %f\n", kc_ticks_per_second(KC_HIP, 0), kc_ticks_per_second(KC_HIP, 1));
}
