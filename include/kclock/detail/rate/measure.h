// Finds the rate of a device's clock from samples that code on that device takes: one that the device knows,
// else one from HSA, else a measured one. The caller launches, so that each language can in its own way:
//
//   kc_detail_search search = kc_detail_search_begin();
//   while (kc_detail_search_see(&search, a sample from the device)) continue;
//   search.hertz is the rate, or 0

#ifndef KCLOCK_DETAIL_RATE_MEASURE_H
#define KCLOCK_DETAIL_RATE_MEASURE_H

#include "amd.h"
#include "seconds.h"

// All zeros if the device could not be reached, or has no clock of device scope.
typedef struct {
  kc_u64 ticks;
  // The rate, if the device knows it already.
  kc_u64 hertz;
  int is_amd;
} kc_detail_sample;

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

// Keeps the rate that the device has, since a slightly different one would make `kc_wtime` jump.
KC_DETAIL_FUNCTION void kc_detail_keep_hertz(kc_u64 hertz) {
#ifdef KC_DETAIL_SESSION_HERTZ
  const kc_u64 kept = KC_DETAIL_SESSION_HERTZ;
  if (kept == 0) {
    KC_DETAIL_SESSION_HERTZ = hertz;
  } else if ((kept > hertz ? kept - hertz : hertz - kept) > kept / 50) {
    KC_DETAIL_SESSION_HERTZ = KC_DETAIL_RIVAL_RATES;
  }
#else
  (void)hertz;
#endif
}

// A reading, and the host's times between which it was taken.
typedef struct {
  kc_u64 ticks, before_ns, after_ns;
} kc_detail_bracket;

typedef struct {
  kc_u64 hertz;
  // When the next sample was asked for, and how many have come.
  kc_u64 asked_ns;
  int samples;
  // The narrowest bracket of the first round, and of this one.
  kc_detail_bracket first, latest;
  // The rates that agree with all rounds, and how many bounded them.
  double least, most;
  int bounds;
} kc_detail_search;

KC_DETAIL_HOST_FUNCTION kc_detail_search kc_detail_search_begin(void) {
  const kc_detail_search search = {0, kc_detail_monotonic_ns(), 0, {0, 0, 0}, {0, 0, 0}, 0, 1e30, 0};
  return search;
}

// Two brackets bound the rate from both sides, and the bounds close as time passes.
KC_DETAIL_HOST_FUNCTION void kc_detail_search_narrow(kc_detail_search* search) {
  const kc_detail_bracket first = search->first, last = search->latest;
  if (first.ticks == 0 || last.ticks <= first.ticks) {
    // This is the first round, or a narrow counter has wrapped, or the clock stands still.
    search->first = last;
    return;
  }
  // Either reading may be a step old. Two microseconds cover the coarsest steps known.
  const double scaled_ticks = (double)(last.ticks - first.ticks) * 1e9, step_ns = 2000;
  const double low = scaled_ticks / ((double)(last.after_ns - first.before_ns) + step_ns);
  const double high = scaled_ticks / ((double)(last.before_ns - first.after_ns) - step_ns);
  if (low > search->least) search->least = low;
  if (high < search->most) search->most = high;
  search->bounds++;
}

// Whether another round is needed, after the wait for it. A clock that counts its own reads would pass for a
// slow one, so each round waits twice as long, and must agree with those before.
KC_DETAIL_HOST_FUNCTION int kc_detail_search_end_round(kc_detail_search* search, int round) {
  const double wanted_spread = 0.0002, allowed_spread = 0.01;
  const kc_u64 first_wait_ns = 2000000;
  const int last_round = 10;
  kc_detail_search_narrow(search);
  const double spread = search->most - search->least;
  if (spread < 0) return 0;
  if (search->bounds > 1 && spread <= (round < last_round ? wanted_spread : allowed_spread) * search->least) {
    search->hertz = (kc_u64)(search->least + spread / 2 + 0.5);
  }
  if (search->hertz != 0 || round == last_round) return 0;
  while (kc_detail_monotonic_ns() < search->first.after_ns + (first_wait_ns << round)) continue;
  return 1;
}

// Whether it wants another sample. A round has several, since the first launch is slow and any may be
// interrupted.
KC_DETAIL_HOST_FUNCTION int kc_detail_search_see(kc_detail_search* search, kc_detail_sample sample) {
  const int per_round = 8;
  const kc_detail_bracket next = {sample.ticks, search->asked_ns, kc_detail_monotonic_ns()};
  if (search->samples == 0) {
    search->hertz =
        sample.hertz == 0 && sample.is_amd ? kc_detail_hsa_hertz(kc_detail_every_gpu) : sample.hertz;
    if (search->hertz != 0 || sample.ticks == 0 || next.after_ns == 0) return 0;
  }
  const int index = search->samples % per_round, round = search->samples / per_round;
  search->samples++;
  if (index == 0 || next.after_ns - next.before_ns < search->latest.after_ns - search->latest.before_ns) {
    search->latest = next;
  }
  if (index == per_round - 1 && !kc_detail_search_end_round(search, round)) return 0;
  search->asked_ns = kc_detail_monotonic_ns();
  return 1;
}

KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_host_hertz(void) {
  kc_detail_search search = kc_detail_search_begin();
  while (kc_detail_search_see(&search, kc_detail_take_sample())) continue;
  return search.hertz;
}

KC_DETAIL_HOST_FUNCTION double kc_detail_rate(kc_u64 hertz) {
  return hertz == 0 ? kc_detail_unknown() : (double)hertz;
}

// The first of several threads wins.
KC_DETAIL_HOST_FUNCTION void kc_detail_keep_host_hertz(void) {
  if (__atomic_load_n(&kc_detail_program_hertz, __ATOMIC_RELAXED) != 0) return;
  kc_u64 unset = 0;
  const kc_u64 hertz = kc_detail_host_hertz();
  __atomic_compare_exchange_n(&kc_detail_program_hertz, &unset, hertz, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

#endif
