// Finds a clock's step from readings in a row. No vendor documents it, and it is seldom one tick: NVIDIA's
// timer counts nanoseconds and moves by 32 or 1,024 of them.

#ifndef KCLOCK_DETAIL_RATE_STEP_H
#define KCLOCK_DETAIL_RATE_STEP_H

#include "../platform.h"

typedef struct {
  kc_u64 last;
  kc_u64 smallest_move;
  kc_u64 common_divisor;
  kc_u32 moves;
  kc_u32 repeats;
} kc_detail_step_watch;

KC_DETAIL_FUNCTION kc_detail_step_watch kc_detail_step_begin(kc_u64 first) {
  const kc_detail_step_watch watch = {first, 0, 0, 0, 0};
  return watch;
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_gcd(kc_u64 a, kc_u64 b) {
  while (b != 0) {
    const kc_u64 rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// Whether it wants another reading. It gives up on a clock that stands still.
KC_DETAIL_FUNCTION int kc_detail_step_see(kc_detail_step_watch* watch, kc_u64 reading) {
  const kc_u32 enough_moves = 64, most_repeats = 1u << 20;
  if (reading > watch->last) {
    const kc_u64 move = reading - watch->last;
    if (watch->moves++ == 0 || move < watch->smallest_move) watch->smallest_move = move;
    watch->common_divisor = kc_detail_gcd(move, watch->common_divisor);
    // Reads at an even pace would pass their own distance off as the step.
    volatile kc_u32 pause = watch->moves % 8;
    while (pause > 0) {
      pause = pause - 1;
    }
  } else {
    watch->repeats++;
  }
  watch->last = reading;
  return watch->moves < enough_moves && watch->repeats < most_repeats;
}

// A clock that is slower than its reads shows its step as a move. A faster one moves by multiples of it.
// 0 if it never moved.
KC_DETAIL_FUNCTION kc_u64 kc_detail_step_of(const kc_detail_step_watch* watch) {
  const kc_u32 repeats_by_wrap = 1;
  return watch->repeats > repeats_by_wrap ? watch->smallest_move : watch->common_divisor;
}

#endif
