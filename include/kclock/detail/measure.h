// Finds the rate of a device's clock from samples that code on that device takes.

#ifndef KCLOCK_DETAIL_MEASURE_H
#define KCLOCK_DETAIL_MEASURE_H

#include "amd-rate.h"
#include "seconds.h"

// All zeros if the device could not be reached, or has no clock of device scope.
typedef struct {
  kc_u64 ticks;
  // The rate, if the device knows it already.
  kc_u64 hertz;
  int is_amd;
} kc_detail_sample;

typedef kc_detail_sample (*kc_detail_sampler)(void* device);

KC_DETAIL_FUNCTION kc_detail_sample kc_detail_take_sample(void) {
  kc_detail_sample sample = {0, 0, 0};
#if KC_HAS_CLOCK_DEVICE
  sample.ticks = kc_clock_device();
  sample.hertz = kc_detail_hertz();
#endif
#if defined(KC_DETAIL_AMDGCN)
  sample.is_amd = 1;
#elif defined(KC_DETAIL_IS_AMD)
  sample.is_amd = KC_DETAIL_IS_AMD;
#endif
  return sample;
}

// A reading, and the host's times between which it was taken.
typedef struct {
  kc_u64 ticks, before_ns, after_ns;
} kc_detail_bracket;

// The narrowest of a few, since the first launch is slow and any may be interrupted.
KC_DETAIL_HOST_FUNCTION kc_detail_bracket kc_detail_bracket_reading(kc_detail_sampler sampler, void* device) {
  kc_detail_bracket best = {0, 0, ~(kc_u64)0};
  for (int attempt = 0; attempt < 8; attempt++) {
    kc_detail_bracket next;
    next.before_ns = kc_detail_monotonic_ns();
    next.ticks = sampler(device).ticks;
    next.after_ns = kc_detail_monotonic_ns();
    if (next.after_ns - next.before_ns < best.after_ns - best.before_ns) best = next;
  }
  return best;
}

// Two brackets bound the rate from both sides, and the bounds close as time passes. A clock that counts its
// own reads would pass for a slow one, so each round waits twice as long, and must agree with the round
// before.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_measure_hertz(kc_detail_sampler sampler, void* device) {
  const double wanted_spread = 0.0002, allowed_spread = 0.01;
  const kc_u64 first_wait_ns = 2000000, last_wait_ns = 256000000;
  kc_detail_bracket first = kc_detail_bracket_reading(sampler, device);
  if (first.ticks == 0 || first.before_ns == 0) return 0;
  double least = 0, most = 1e30;
  int rounds = 0;
  for (kc_u64 wait_ns = first_wait_ns; wait_ns <= last_wait_ns; wait_ns *= 2) {
    while (kc_detail_monotonic_ns() < first.after_ns + wait_ns) continue;
    const kc_detail_bracket last = kc_detail_bracket_reading(sampler, device);
    if (last.ticks <= first.ticks) {
      // A narrow counter has wrapped, or the clock stands still.
      first = last;
      continue;
    }
    // Either reading may be a step old. Two microseconds cover the coarsest steps known.
    const double scaled_ticks = (double)(last.ticks - first.ticks) * 1e9, step_ns = 2000;
    const double low = scaled_ticks / ((double)(last.after_ns - first.before_ns) + step_ns);
    const double high = scaled_ticks / ((double)(last.before_ns - first.after_ns) - step_ns);
    if (low > least) least = low;
    if (high < most) most = high;
    if (least > most) return 0;
    if (++rounds > 1 && most - least <= wanted_spread * least) break;
  }
  return rounds > 1 && most - least <= allowed_spread * least ? (kc_u64)((least + most) / 2 + 0.5) : 0;
}

// Known, else queried, else measured. A known rate is kept, since a slightly different one would make
// `kc_wtime` jump. 0 if there is none.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_find_hertz(kc_detail_sampler sampler, void* device) {
  const kc_detail_sample sample = sampler(device);
  if (sample.hertz != 0) return sample.hertz;
  const kc_u64 queried = sample.is_amd ? kc_detail_hsa_hertz(kc_detail_every_gpu) : 0;
  return queried != 0 ? queried : kc_detail_measure_hertz(sampler, device);
}

KC_DETAIL_HOST_FUNCTION kc_detail_sample kc_detail_sample_host(void* unused) {
  (void)unused;
  return kc_detail_take_sample();
}

KC_DETAIL_HOST_FUNCTION double kc_detail_rate(kc_u64 hertz) {
  return hertz == 0 ? kc_detail_unknown() : (double)hertz;
}

// The first of several threads wins.
KC_DETAIL_HOST_FUNCTION void kc_detail_start_host(void) {
  kc_u64 unset = 0;
  const kc_u64 hertz = kc_detail_find_hertz(kc_detail_sample_host, KC_DETAIL_NULL);
  __atomic_compare_exchange_n(&kc_detail_program_hertz, &unset, hertz, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

#endif
