// How a stream gets room in the buffer. src/records/header-buffer.ts has the layout. One lane calls these.

#ifndef KCLOCK_DETAIL_ZONES_POOLS_H
#define KCLOCK_DETAIL_ZONES_POOLS_H

#include "../lanes/lanes.h"
#include "../system.h"
#include "layout.generated.h"

typedef KC_DETAIL_GLOBAL kc_u32* kc_detail_words;

KC_DETAIL_FUNCTION kc_u64 kc_detail_long_at(kc_detail_words at) {
  return (kc_u64)at[1] << 32 | at[0];
}

KC_DETAIL_FUNCTION void kc_detail_set_long(kc_detail_words at, kc_u64 value) {
  at[0] = (kc_u32)value;
  at[1] = (kc_u32)(value >> 32);
}

// In two steps, since not every device has atomics of 64 bits.
KC_DETAIL_FUNCTION void kc_detail_count_one(kc_detail_words at) {
  if (kc_detail_add(at, 1) == ~0u) kc_detail_add(at + 1, 1);
}

// Code that runs in the program's own process can call the session library.
KC_DETAIL_FUNCTION int kc_detail_has_helper(kc_detail_words control) {
#ifdef KC_DETAIL_CPU
  return !KC_DETAIL_IS_GCC_GPU && kc_detail_long_at(control + kc_detail_control_helper) != 0;
#else
  (void)control;
  return 0;
#endif
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_help(kc_detail_words control, int help, kc_u64 value) {
#if defined(KC_DETAIL_CPU) && !defined(__SYCL_DEVICE_ONLY__)
  kc_detail_helper* helper;
  if (!kc_detail_has_helper(control)) return 0;
  __builtin_memcpy(&helper, control + kc_detail_control_helper, sizeof helper);
  return helper(control, help, value);
#else
  (void)control, (void)help, (void)value;
  return 0;
#endif
}

// A block of zeros, or 0.
KC_DETAIL_FUNCTION kc_u32 kc_detail_claim(kc_detail_words control, kc_u32 pool_at) {
  if (kc_detail_has_helper(control)) return (kc_u32)kc_detail_help(control, kc_detail_help_claim, pool_at);
  const kc_detail_words pool = control + pool_at;
  const kc_u32 limit = kc_detail_load(pool + kc_detail_pool_limit);
  kc_u32 index = kc_detail_load(pool + kc_detail_pool_cursor);
  if (index < limit) index = kc_detail_add(pool + kc_detail_pool_cursor, 1);
  return index < limit ? pool[kc_detail_pool_first] + index * pool[kc_detail_pool_block_words] : 0;
}

// Nobody knows how long the run will be, so a pool's last quarter is handed out ever more sparingly: in
// equal steps, each to half as many as the last. The result is how many halvings there have been.
KC_DETAIL_FUNCTION kc_u32 kc_detail_thinning(kc_detail_words pool) {
  const kc_u32 steps = 24, limit = kc_detail_load(pool + kc_detail_pool_limit), quarter = limit / 4;
  const kc_u32 freed = kc_detail_load(pool + kc_detail_pool_freed);
  const kc_u32 claimed = kc_detail_load(pool + kc_detail_pool_cursor);
  const kc_u32 used = claimed > freed ? claimed - freed : 0;
  if (used == 0 || used < limit - quarter) return 0;
  return used < limit ? 1 + (used - (limit - quarter)) * steps / quarter : steps;
}

// Multiples of the golden ratio lie evenly, so lots fall in step with no pattern of the program's.
KC_DETAIL_FUNCTION kc_u32 kc_detail_lot(kc_u32 number) {
  return number * 0x9e3779b1u;
}

KC_DETAIL_FUNCTION int kc_detail_wins(kc_u32 lot, kc_u32 thinning) {
  return (kc_u64)lot << thinning >> 32 == 0;
}

#endif
