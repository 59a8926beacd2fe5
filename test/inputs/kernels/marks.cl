// Marks under two zones and in a branch, and a zone whose work nothing but KC_KEEP holds on to.

#include <kclock/kclock.h>

uint churn(uint value, uint turns) {
  for (uint turn = 0; turn < turns; turn++) value = value * value + turn;
  return value;
}

void tick(void) {
  KC_MARK("tick");
}

kernel void marks(global uint* values, uint turns) {
  const uint value = values[get_global_id(0)];
  KC_BEGIN("used");
  values[get_global_id(0)] = churn(value, turns);
  tick();
  KC_END("used");

  KC_BEGIN("kept");
  KC_KEEP(churn(value + 1, turns));
  KC_KEEP(values[get_global_id(0)]);
  KC_KEEP((float2)(value, 1));
  for (uint turn = 0; turn < 3; turn++) tick();
  KC_END("kept");

  KC_BEGIN("lost");
  churn(value + 2, turns);
  KC_END("lost");

  if (get_group_id(0) == 0) KC_MARK("first");
}
