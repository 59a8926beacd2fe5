// The recorder's primitives in SPIR-V. Only the non-uniform sub-group operations may be used after some lanes
// have returned.

#ifndef KCLOCK_DETAIL_LANES_SPIR_H
#define KCLOCK_DETAIL_LANES_SPIR_H

#include "../where/where.h"

// The driver's compiler may inline the recorder, and must not take a word for one that no other lane writes.
#define KC_DETAIL_GLOBAL volatile __attribute__((opencl_global))

#include "builtin.h"

enum { kc_detail_most_lanes = 64 };

KC_DETAIL_IMPORTED kc_u32 kc_detail_spirv_broadcast_first(kc_u32 scope, kc_u32 word) __asm__(
    "_Z37__spirv_GroupNonUniformBroadcastFirstjj") __attribute__((convergent));

KC_DETAIL_FUNCTION kc_u32 kc_detail_from_first(kc_u64 lanes, kc_u32 word) {
  const kc_u32 sub_group_scope = 3;
  (void)lanes;
  return kc_detail_spirv_broadcast_first(sub_group_scope, word);
}

// The first lane stands for all.
KC_DETAIL_FUNCTION kc_u64 kc_detail_lanes_here(void) {
  return kc_detail_from_first(0, kc_lane_id());
}

KC_DETAIL_FUNCTION int kc_detail_is_first(kc_u64 lanes) {
  return kc_lane_id() == lanes;
}

KC_DETAIL_FUNCTION void kc_detail_publish(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
  __atomic_store_n(at, word, __ATOMIC_RELEASE);
}

// A clock read is a call to a function that the compiler does not know.
KC_DETAIL_FUNCTION void kc_detail_fence(void) {}

KC_DETAIL_FUNCTION kc_u32 kc_detail_keep_word(kc_u32 word) {
  volatile kc_u32 kept = word;
  return kept;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_owner(void) {
  return 0;
}

#endif
