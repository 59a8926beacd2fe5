// The recorder's primitives on AMD.

#ifndef KCLOCK_DETAIL_LANES_AMDGCN_H
#define KCLOCK_DETAIL_LANES_AMDGCN_H

#include "../where/where.h"

#define KC_DETAIL_RESERVES
// A flat store would count as outstanding for the wait that follows the next clock read.
#define KC_DETAIL_GLOBAL __attribute__((address_space(1)))

#include "builtin.h"

// Clang 15 reads all 64 bits, also in a wave of 32.
KC_DETAIL_FUNCTION kc_u64 kc_detail_lanes_here(void) {
  return __builtin_amdgcn_read_exec() & ~(kc_u64)0 >> (64 - kc_sub_group_size());
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_count(kc_u64 lanes) {
  return (kc_u32)__builtin_popcountll(lanes);
}

KC_DETAIL_FUNCTION int kc_detail_is_first(kc_u64 lanes) {
  return (lanes & kc_lane_mask_lt()) == 0;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_from_first(kc_u64 lanes, kc_u32 word) {
  (void)lanes;
  return (kc_u32)__builtin_amdgcn_readfirstlane((int)word);
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_swap(KC_DETAIL_GLOBAL kc_u32* at, kc_u64 words) {
  return __atomic_exchange_n((KC_DETAIL_GLOBAL kc_u64*)at, words, __ATOMIC_RELAXED);
}

// The host reads only after the kernel has ended.
KC_DETAIL_FUNCTION void kc_detail_publish(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
  *at = word;
}

// All lanes write the first one's slot, since a store by one lane alone can cost hundreds of cycles.
KC_DETAIL_FUNCTION void kc_detail_put(KC_DETAIL_GLOBAL kc_u32* end, kc_u64 next, kc_u64 site, kc_u32 first,
                                      kc_u32 second) {
  if (kc_detail_from_first(0, (kc_u32)(next >> 32)) != ~0u) return;
  kc_detail_store(end, kc_detail_from_first(0, (kc_u32)next), site, first, second);
}

KC_DETAIL_FUNCTION void kc_detail_fence(void) {
  __builtin_amdgcn_sched_barrier(0);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_keep_word(kc_u32 word) {
  __asm__ volatile("" : "+v"(word));
  return word;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_owner(void) {
  return (kc_u32)kc_grid_id();
}

#endif
