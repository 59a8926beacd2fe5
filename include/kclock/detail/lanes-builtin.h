// The primitives that GCC's and Clang's builtins supply, once KC_DETAIL_GLOBAL is defined.

#ifndef KCLOCK_DETAIL_LANES_BUILTIN_H
#define KCLOCK_DETAIL_LANES_BUILTIN_H

#include "layout.generated.h"
#include "platform.h"

KC_DETAIL_FUNCTION kc_u32 kc_detail_load(KC_DETAIL_GLOBAL kc_u32* at) {
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_add(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 amount) {
  return __atomic_fetch_add(at, amount, __ATOMIC_RELAXED);
}

// GCC has no such atomic, and no lanes that would need it.
KC_DETAIL_FUNCTION void kc_detail_raise(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
#ifdef KC_DETAIL_CPU
  if (word > *at) *at = word;
#else
  __atomic_fetch_max(at, word, __ATOMIC_RELAXED);
#endif
}

KC_DETAIL_FUNCTION void kc_detail_store(KC_DETAIL_GLOBAL kc_u32* end, kc_u32 next, kc_u64 site, kc_u32 first,
                                        kc_u32 second) {
  typedef kc_u32 slot __attribute__((__vector_size__(16), __may_alias__));
  const slot record = {(kc_u32)site, (kc_u32)(site >> 32), first, second};
  ((KC_DETAIL_GLOBAL slot*)end)[(int)next] = record;
}

#endif
