// For test/support/expected/waits.ts.

#include <kclock/kclock.h>

void work(global float* values) {
  if (get_local_id(0) >= 32) return;
  KC_BEGIN("work");
  float value = values[get_local_id(0)];
  for (uint step = 0; step < 5000; step++) value = sqrt(value + 1);
  values[get_local_id(0)] = value;
  KC_END("work");
}

kernel void waits(global float* values) {
  work(values);
  KC_BEGIN("wait");
  barrier(CLK_GLOBAL_MEM_FENCE);
  KC_END("wait");
  work(values);
  barrier(CLK_GLOBAL_MEM_FENCE);
  KC_BEGIN("after");
  values[get_local_id(0)] += 1;
  KC_END("after");
}
