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

KC_DETAIL_FUNCTION kc_detail_time kc_detail_now(void) {
  kc_detail_fence();
#ifdef KC_DETAIL_NVPTX
  const kc_detail_time now = kc_detail_ptx_clock();
#else
  const kc_detail_time now = (kc_detail_time)KC_DETAIL_READ_CYCLES();
#endif
  kc_detail_fence();
  return now;
}

#endif
