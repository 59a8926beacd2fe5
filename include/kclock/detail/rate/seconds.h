// Seconds, from the clock of device scope. The rate is one that the processor states, or that the host has
// handed over; where there is neither, the result is NaN.

#ifndef KCLOCK_DETAIL_RATE_SECONDS_H
#define KCLOCK_DETAIL_RATE_SECONDS_H

#include "../clock/clock.h"
#include "session-rate.h"
#include "step.h"

// 0 where it is unknown.
KC_DETAIL_FUNCTION kc_u64 kc_detail_hertz(void) {
  kc_u64 hertz = 0;
#ifdef KC_DETAIL_OWN_HERTZ
  hertz = KC_DETAIL_OWN_HERTZ();
#endif
#ifdef KC_DETAIL_SESSION_HERTZ
  if (hertz == 0) hertz = KC_DETAIL_SESSION_HERTZ;
#endif
// Where there is a host, the macro would be taken for the rate of its clock too.
#if defined(KC_TICKS_PER_SECOND) && !defined(KC_DETAIL_HAS_HOST)
  if (hertz == 0) hertz = (kc_u64)(KC_TICKS_PER_SECOND);
#endif
  return hertz == KC_DETAIL_RIVAL_RATES ? 0 : hertz;
}

#if defined(KC_DETAIL_OPENCL) && !defined(cl_khr_fp64) && !defined(__opencl_c_fp64)

KC_DETAIL_MISSING("seconds need doubles, which this device lacks") float kc_wtime(void);
KC_DETAIL_MISSING("seconds need doubles, which this device lacks") float kc_wtick(void);

#else

// NVRTC has no `__builtin_nan`.
KC_DETAIL_FUNCTION double kc_detail_unknown(void) {
  const union {
    kc_u64 bits;
    double value;
  } quiet_nan = {(kc_u64)0x7ff8 << 48};
  return quiet_nan.value;
}

KC_DETAIL_FUNCTION double kc_detail_seconds(kc_u64 ticks, kc_u64 hertz) {
  return hertz == 0 ? kc_detail_unknown() : (double)ticks / (double)hertz;
}

// Some clocks count nanoseconds since 1970, and doubles that large are 256 apart. Those count from 2026
// instead. A fixed origin, unlike the first reading, is the same in every module without any being told.
KC_DETAIL_FUNCTION kc_u64 kc_detail_since_origin(kc_u64 ticks) {
  const kc_u64 start_of_2026_ns = (kc_u64)1767225600 * 1000000000;
  return ticks >= start_of_2026_ns ? ticks - start_of_2026_ns : ticks;
}

#if KC_HAS_CLOCK_DEVICE

// Seconds since some moment in the past, which is the same for the whole device.
KC_DETAIL_FUNCTION double kc_wtime(void) {
  const kc_u64 ticks = kc_clock_device();
  return kc_detail_seconds(kc_detail_since_origin(ticks), kc_detail_hertz());
}

// The step by which `kc_wtime` moves. It is found by watching the clock, for about 64 steps or reads.
KC_DETAIL_FUNCTION double kc_wtick(void) {
  const kc_u64 hertz = kc_detail_hertz();
  if (hertz == 0) return kc_detail_unknown();
  kc_detail_step_watch watch = kc_detail_step_begin(kc_clock_device());
  while (kc_detail_step_see(&watch, kc_clock_device())) continue;
  const kc_u64 step = kc_detail_step_of(&watch);
  if (step == 0) return kc_detail_unknown();
  const kc_u64 step_of_double = kc_detail_since_origin(watch.last) >> 52;
  return kc_detail_seconds(step > step_of_double ? step : step_of_double, hertz);
}

#else

KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) double kc_wtime(void);
KC_DETAIL_MISSING(KC_DETAIL_NO_CLOCK) double kc_wtick(void);

#endif

#endif

#endif
