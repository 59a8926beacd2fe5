// The clocks that zones read: one that counts finely, and one that the whole device shares.

#ifndef KCLOCK_DETAIL_ZONES_ZONE_CLOCK_H
#define KCLOCK_DETAIL_ZONES_ZONE_CLOCK_H

#include "../clock/clock.h"
#include "../lanes/lanes.h"

// Twenty bits of cycles wrap in under a millisecond, so there the steady clock serves zones better.
#if KC_CLOCK_SUB_GROUP_BITS < 32
#define KC_DETAIL_CYCLE_BITS KC_CLOCK_DEVICE_BITS
#define KC_DETAIL_READ_CYCLES() kc_clock_device()
#else
#define KC_DETAIL_CYCLE_BITS KC_CLOCK_SUB_GROUP_BITS
#define KC_DETAIL_READ_CYCLES() kc_clock_sub_group()
#endif

#if KC_HAS_CLOCK_DEVICE
#define KC_DETAIL_READ_STEADY() kc_clock_device()
#else
#define KC_DETAIL_READ_STEADY() 0
#endif

KC_DETAIL_FUNCTION kc_u64 kc_detail_now(void) {
  kc_detail_fence();
  const kc_u64 now = KC_DETAIL_READ_CYCLES();
  kc_detail_fence();
  return now;
}

// On NVIDIA the clock may be read before a barrier has opened, but memory may not be written. So one word
// goes ahead.
KC_DETAIL_FUNCTION void kc_detail_await_barrier(KC_DETAIL_GLOBAL kc_u32* scratch) {
#ifdef KC_DETAIL_NVPTX
  KC_DETAIL_PTX volatile("st.volatile.u32 [%0], 0;" : : "l"(scratch) : "memory");
#else
  (void)scratch;
#endif
}

// A counter that may have only 32 bits has wrapped if it seems to go back. A wider one was read by lanes that
// then waited for others.
KC_DETAIL_FUNCTION kc_u64 kc_detail_ticks_between(kc_u64 begin, kc_u64 end) {
  const kc_u64 ticks = end - begin;
  if (ticks >> 63 == 0) return ticks;
  return KC_DETAIL_CYCLE_BITS <= 32 ? (kc_u32)ticks : 0;
}

#endif
