// The recorder's primitives on AMD.

#ifndef KCLOCK_DETAIL_LANES_AMDGCN_H
#define KCLOCK_DETAIL_LANES_AMDGCN_H

#include "../where/where.h"

// A flat store would count as outstanding for the wait that follows the next clock read.
#define KC_DETAIL_GLOBAL __attribute__((address_space(1)))

#include "builtin.h"

enum { kc_detail_most_lanes = 64 };

// Clang 15 reads all 64 bits, also in a wave of 32.
KC_DETAIL_FUNCTION kc_u64 kc_detail_lanes_here(void) {
  return __builtin_amdgcn_read_exec() & ~(kc_u64)0 >> (64 - kc_sub_group_size());
}

KC_DETAIL_FUNCTION int kc_detail_is_first(kc_u64 lanes) {
  return (lanes & kc_lane_mask_lt()) == 0;
}

// The fence is no instruction. It tells the compiler that the lanes read each other's stores.
KC_DETAIL_FUNCTION kc_u32 kc_detail_from_first(kc_u64 lanes, kc_u32 word) {
  (void)lanes;
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  return (kc_u32)__builtin_amdgcn_readfirstlane((int)word);
}

// The host reads only after the kernel has ended.
KC_DETAIL_FUNCTION void kc_detail_publish(KC_DETAIL_GLOBAL kc_u32* at, kc_u32 word) {
  *at = word;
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
