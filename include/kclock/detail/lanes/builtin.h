// The primitives that GCC's and Clang's builtins supply, once KC_DETAIL_GLOBAL is defined.

#ifndef KCLOCK_DETAIL_LANES_BUILTIN_H
#define KCLOCK_DETAIL_LANES_BUILTIN_H

#include "../platform.h"
#include "../zones/layout.generated.h"

KC_DETAIL_FUNCTION kc_u32 kc_detail_load(KC_DETAIL_GLOBAL kc_u32* at) {
  return __atomic_load_n(at, __ATOMIC_RELAXED);
}

// On a CPU, a claim may be of room that another thread has just cleared.
KC_DETAIL_FUNCTION kc_u32 kc_detail_add(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 amount) {
#ifdef KC_DETAIL_CPU
  return __atomic_fetch_add(at, amount, __ATOMIC_ACQUIRE);
#else
  return __atomic_fetch_add(at, amount, __ATOMIC_RELAXED);
#endif
}

// GCC has no such atomic, and no lanes that would need it.
KC_DETAIL_FUNCTION void kc_detail_raise(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
#ifdef KC_DETAIL_CPU
  if (word > *at) *at = word;
#else
  __atomic_fetch_max(at, word, __ATOMIC_RELAXED);
#endif
}

#ifdef KC_DETAIL_RESERVES
typedef kc_u32 kc_detail_time;
enum { kc_detail_slot_words = 4 };
#else
typedef kc_u64 kc_detail_time;
enum { kc_detail_slot_words = 8 };
#endif

KC_DETAIL_FUNCTION void kc_detail_store(KC_DETAIL_GLOBAL kc_u32* end, kc_u32 next, kc_u64 site, kc_u64 first,
                                        kc_u64 second) {
  typedef kc_u32 four_words __attribute__((__vector_size__(16), __may_alias__));
  KC_DETAIL_GLOBAL kc_u32* slot = end + (long)(int)next * kc_detail_slot_words;
  const four_words record = {(kc_u32)site, (kc_u32)(site >> 32), (kc_u32)first, (kc_u32)second};
  *(KC_DETAIL_GLOBAL four_words*)slot = record;
#ifndef KC_DETAIL_RESERVES
  slot[kc_detail_record_begin_high] = (kc_u32)(first >> 32);
  slot[kc_detail_record_end_high] = (kc_u32)(second >> 32);
#endif
}

#endif
