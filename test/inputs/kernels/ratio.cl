// Three zones whose work is as 1 : 2 : 4. Each work-item loads its count from memory, and each zone goes on
// from what the one before stored, so that none can be moved, merged or vectorised differently.

#include <kclock/kclock.h>

void work(global ulong* value, uint count) {
  ulong state = *value;
  for (ulong left = count + (state >> 63); left > 0; left--) state = state * state + (state >> 7) + 1;
  *value = state >> 1;
}

kernel void ratio(global ulong* values, uint steps) {
  global ulong* value = values + get_global_id(0);
  KC_BEGIN("one");
  work(value, steps);
  KC_END("one");
  KC_BEGIN("two");
  work(value, 2 * steps);
  KC_END("two");
  KC_BEGIN("four");
  work(value, 4 * steps);
  KC_END("four");
}
