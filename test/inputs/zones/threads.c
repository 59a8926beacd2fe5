// The ratio on two host threads, as C or as C++.

#include <pthread.h>
#include <stdio.h>

#include "ratio.h"

static void* work(void* state) {
  for (int run = 0; run < 50; run++) {
    KC_KERNEL("ratio");
    *(kc_u64*)state = stages(kc_context, *(kc_u64*)state, 20000);
  }
  return NULL;
}

int main(void) {
  KC_SESSION();
  kc_u64 states[2] = {1, 2};
  pthread_t other;
  pthread_create(&other, NULL, work, &states[1]);
  work(&states[0]);
  pthread_join(other, NULL);
  printf("%llu %llu\n", states[0], states[1]);
  return 0;
}
