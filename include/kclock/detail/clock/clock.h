// The three clocks. A scope says who may compare two readings: one sub-group, one work-group, or all of the
// device.

#ifndef KCLOCK_DETAIL_CLOCK_H
#define KCLOCK_DETAIL_CLOCK_H

#include "processor.h"

KC_DETAIL_FUNCTION kc_hilo kc_detail_split(kc_u64 ticks) {
  kc_hilo words = {(kc_u32)ticks, (kc_u32)(ticks >> 32)};
  return words;
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_join(kc_hilo words) {
  return (kc_u64)words.y << 32 | words.x;
}

// A 64-bit reading can come from a narrower counter. A difference modulo its width survives one wrap.
#define KC_DETAIL_DEFINE_CLOCK(scope, read, bits)                                           \
  KC_DETAIL_FUNCTION kc_u64 kc_clock_##scope(void) {                                        \
    return read();                                                                          \
  }                                                                                         \
  KC_DETAIL_FUNCTION kc_hilo kc_clock_hilo_##scope(void) {                                  \
    return kc_detail_split(read());                                                         \
  }                                                                                         \
  KC_DETAIL_FUNCTION kc_u64 kc_elapsed_##scope(kc_u64 begin, kc_u64 end) {                  \
    return (end - begin) & ~(kc_u64)0 >> (64 - bits);                                       \
  }                                                                                         \
  KC_DETAIL_FUNCTION kc_hilo kc_elapsed_hilo_##scope(kc_hilo begin, kc_hilo end) {          \
    return kc_detail_split(kc_elapsed_##scope(kc_detail_join(begin), kc_detail_join(end))); \
  }

#define KC_DETAIL_REFUSE_CLOCK(scope)                                              \
  KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) kc_u64 kc_clock_##scope(void);             \
  KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) kc_hilo kc_clock_hilo_##scope(void);       \
  KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) kc_u64 kc_elapsed_##scope(kc_u64, kc_u64); \
  KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) kc_hilo kc_elapsed_hilo_##scope(kc_hilo, kc_hilo);

#ifdef KC_DETAIL_READ_SUB_GROUP
#define KC_HAS_CLOCK_SUB_GROUP 1
KC_DETAIL_DEFINE_CLOCK(sub_group, KC_DETAIL_READ_SUB_GROUP, KC_CLOCK_SUB_GROUP_BITS)
#else
#define KC_HAS_CLOCK_SUB_GROUP 0
#define KC_CLOCK_SUB_GROUP_BITS 0
KC_DETAIL_REFUSE_CLOCK(sub_group)
#endif

#ifdef KC_DETAIL_READ_WORK_GROUP
#define KC_HAS_CLOCK_WORK_GROUP 1
KC_DETAIL_DEFINE_CLOCK(work_group, KC_DETAIL_READ_WORK_GROUP, KC_CLOCK_WORK_GROUP_BITS)
#else
#define KC_HAS_CLOCK_WORK_GROUP 0
#define KC_CLOCK_WORK_GROUP_BITS 0
KC_DETAIL_REFUSE_CLOCK(work_group)
#endif

#ifdef KC_DETAIL_READ_DEVICE
#define KC_HAS_CLOCK_DEVICE 1
KC_DETAIL_DEFINE_CLOCK(device, KC_DETAIL_READ_DEVICE, KC_CLOCK_DEVICE_BITS)
#else
#define KC_HAS_CLOCK_DEVICE 0
#define KC_CLOCK_DEVICE_BITS 0
KC_DETAIL_REFUSE_CLOCK(device)
#endif

#endif
