// The primitives that GCC's and Clang's builtins supply, once KC_DETAIL_GLOBAL is defined.

#ifndef KCLOCK_DETAIL_LANES_BUILTIN_H
#define KCLOCK_DETAIL_LANES_BUILTIN_H

#include "../platform.h"

KC_DETAIL_FUNCTION kc_u32 kc_detail_load(KC_DETAIL_GLOBAL kc_u32* at) {
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_add(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 amount) {
  return __atomic_fetch_add(at, amount, __ATOMIC_RELAXED);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_swap(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
  return __atomic_exchange_n(at, word, __ATOMIC_RELAXED);
}

// Here a sub-group runs one side of a branch at a time.
KC_DETAIL_FUNCTION kc_u32 kc_detail_own_swap(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
  const kc_u32 old = *at;
  *at = word;
  return old;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_own_add(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 amount) {
  return kc_detail_own_swap(at, *at + amount);
}

KC_DETAIL_FUNCTION void kc_detail_own_increase(KC_DETAIL_GLOBAL kc_u32* at, kc_u64 amount) {
  const kc_u64 sum = ((kc_u64)at[1] << 32 | at[0]) + amount;
  at[0] = (kc_u32)sum;
  at[1] = (kc_u32)(sum >> 32);
}

#endif
