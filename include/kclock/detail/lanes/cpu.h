// The recorder's primitives where a sub-group is one thread: on a CPU, and on GCC's GPUs.

#ifndef KCLOCK_DETAIL_LANES_CPU_H
#define KCLOCK_DETAIL_LANES_CPU_H

#include "../clock/processor.h"
#include "../session/device.h"

#define KC_DETAIL_GLOBAL

#include "builtin.h"

// One, and a word that keeps the next cell aligned.
enum { kc_detail_most_lanes = 2 };

KC_DETAIL_FUNCTION kc_u64 kc_detail_lanes_here(void) {
  return 1;
}

KC_DETAIL_FUNCTION int kc_detail_is_first(kc_u64 lanes) {
  return lanes == 1;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_from_first(kc_u64 lanes, kc_u32 word) {
  (void)lanes;
  return word;
}

KC_DETAIL_FUNCTION void kc_detail_publish(kc_u32* at, kc_u32 word) {
  __atomic_store_n(at, word, __ATOMIC_RELEASE);
}

KC_DETAIL_FUNCTION void kc_detail_fence(void) {
  __asm__ volatile("" : : : "memory");
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_keep_word(kc_u32 word) {
  __asm__ volatile("" : "+r"(word));
  return word;
}

unsigned long kc_detail_pthread_self(void) KC_DETAIL_LINKED(pthread_self);

KC_DETAIL_FUNCTION kc_u32 kc_detail_owner(void) {
  return KC_DETAIL_IS_GCC_GPU ? 0 : (kc_u32)(kc_detail_pthread_self() / kc_detail_smallest_thread);
}

#endif
