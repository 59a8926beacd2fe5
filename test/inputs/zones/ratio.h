// Three zones whose work is as 1 : 2 : 4. It is all in registers, so only KC_KEEP holds it in its zone.

#include <kclock/kclock.h>

KC_DETAIL_FUNCTION kc_u64 churn(kc_u64 state, unsigned steps) {
  KC_KEEP(state);
  // A turn waits for its products. With only one, it would wait for its instructions where a loop lies across
  // two cache lines and the core is shared.
  for (; steps > 0; steps--) state = ((state * state ^ steps) * state ^ steps) * state ^ steps;
  KC_KEEP(state);
  return state;
}

KC_DETAIL_FUNCTION kc_u64 last_stage(KC_CONTEXT, kc_u64 state, unsigned steps) {
  KC_ZONE("four");
  return churn(state, 4 * steps);
}

KC_DETAIL_FUNCTION kc_u64 stages(KC_CONTEXT, kc_u64 state, unsigned steps) {
  {
    KC_ZONE("one");
    state = churn(state, steps);
  }
  KC_BEGIN("two");
  state = churn(state, 2 * steps);
  KC_END("two");
  return last_stage(kc_context, state, steps);
}
