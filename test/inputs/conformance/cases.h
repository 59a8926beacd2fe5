// What every emitter must agree on, in the C that all the languages share. The file that includes this
// defines `HELPER`, which goes before a function, and `spend()`, which takes some time. It calls `run` in one
// sub-group.

#ifdef RECORDS_ITSELF
#define CONTEXT KC_CONTEXT
#define PASSED kc_context
#else
#define CONTEXT __attribute__((unused)) int unused
#define PASSED 0
#endif

#ifdef VULKAN
#undef CONTEXT
#define CONTEXT int unused
#endif

#ifdef WRAP

HELPER void run(CONTEXT, int lane, int zero) {
  while (kc_clock_hilo_sub_group().x < 0xf8000000u) spend();
  KC_BEGIN("crossing");
  spend();
  KC_BEGIN("nested");
  while (kc_clock_hilo_sub_group().x >= 0x80000000u) spend();
  KC_END("crossing");
  spend();
  KC_END("nested");
  if (lane < zero) spend();
}

#else

HELPER void helper(CONTEXT) {
  KC_BEGIN("helper");
  spend();
  KC_END("helper");
}

HELPER void nest(CONTEXT, int zero) {
  KC_BEGIN("outer");
  for (int turn = zero; turn < 3; turn++) {
    KC_BEGIN("inner");
    spend();
    KC_MARK_WITH("mark", 10 + turn);
    spend();
    KC_END("inner");
  }
  helper(PASSED);
  spend();
  KC_END("outer");
  helper(PASSED);
}

HELPER void leave_early(CONTEXT, int zero) {
#ifndef VULKAN
  for (int turn = zero; turn < 9; turn++) {
    KC_ZONE_WITH("scope", 20 + turn);
    spend();
    if (turn == 1) continue;
    if (turn == 3) break;
    spend();
  }
#endif
  // A kernel that records itself cannot see a jump.
#ifndef RECORDS_ITSELF
  for (int turn = zero; turn < 9; turn++) {
    KC_BEGIN("turn");
    spend();
    if (turn == 1) continue;
    if (turn == 3) break;
    spend();
    KC_END("turn");
  }
#endif
}

HELPER void branch(CONTEXT, int lane) {
  if ((lane & 1) == 0) {
    KC_BEGIN("even");
    spend();
    KC_END("even");
  } else {
    KC_BEGIN_WITH("odd", 30 + lane);
    spend();
    KC_END("odd");
  }
}

HELPER void start_copy(CONTEXT, int tile) {
  KC_BEGIN_WITH("copy", 40 + tile);
  spend();
}

HELPER void overlap(CONTEXT, int zero) {
  start_copy(PASSED, 0);
  for (int tile = zero; tile < 3; tile++) {
    if (tile < 2) start_copy(PASSED, tile + 1);
    KC_END("copy");
    spend();
  }
  KC_BEGIN("first");
  spend();
  KC_BEGIN("second");
  spend();
  KC_END("first");
  spend();
  KC_END("second");
}

// No compiler knows that `zero` is 0, so the loops and the branches stay.
HELPER void run(CONTEXT, int lane, int zero) {
  nest(PASSED, zero);
  leave_early(PASSED, zero);
  branch(PASSED, lane);
  overlap(PASSED, zero);
  // More visits than a small buffer has room for.
  for (int turn = zero; turn < 1200; turn++) {
    KC_BEGIN("many");
    spend();
    KC_END("many");
  }
  KC_BEGIN("last");
  spend();
  if (zero == 0) return;
  KC_END("last");
}

#endif
