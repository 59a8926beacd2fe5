// The device's part of a session: it surveys its clocks, keeps the buffer's address, and fetches sites'
// texts.

#ifndef KCLOCK_DETAIL_SESSION_SURVEY_H
#define KCLOCK_DETAIL_SESSION_SURVEY_H

#include "../rate/step.h"
#include "../zones/recorder-address.h"
#include "device.h"

#ifdef KC_DETAIL_RECORDER

#include "../zones/zone-clock.h"

// Enough reads to see many of the coarsest steps known.
enum { kc_detail_survey_patience = 1 << 12 };

KC_DETAIL_FUNCTION kc_u64 kc_detail_read_either(int is_steady) {
  return is_steady ? KC_DETAIL_READ_STEADY() : KC_DETAIL_READ_CYCLES();
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_survey_step(int is_steady) {
  kc_detail_step_watch watch = kc_detail_step_begin(kc_detail_read_either(is_steady));
  while (kc_detail_step_see(&watch, kc_detail_read_either(is_steady)) &&
         watch.repeats < kc_detail_survey_patience) {
  }
  return kc_detail_step_of(&watch);
}

// Returns just as the steady clock has moved, after at least so many reads.
KC_DETAIL_FUNCTION kc_u64 kc_detail_steady_edge(int reads) {
  kc_u64 before = 0, now = KC_DETAIL_READ_STEADY();
  for (int read = 0; read <= reads || (now == before && read < reads + kc_detail_survey_patience); read++) {
    before = now;
    now = KC_DETAIL_READ_STEADY();
  }
  return now;
}

KC_DETAIL_FUNCTION void kc_detail_survey_clocks(kc_u64* words) {
  words[kc_detail_survey_cycle_bits] = KC_DETAIL_CYCLE_BITS;
  words[kc_detail_survey_steady_bits] = KC_CLOCK_DEVICE_BITS;
#ifdef KC_DETAIL_CPU
  words[kc_detail_survey_is_cpu] = words[kc_detail_survey_is_one_clock] = !KC_DETAIL_IS_GCC_GPU;
#else
  words[kc_detail_survey_is_one_clock] = KC_CLOCK_SUB_GROUP_BITS < 32;
#endif
  words[kc_detail_survey_cycle_step] = kc_detail_survey_step(0);
  words[kc_detail_survey_steady_step] = kc_detail_survey_step(1);

  const kc_u64 steady = kc_detail_steady_edge(0), cycles = KC_DETAIL_READ_CYCLES();
  words[kc_detail_survey_steady_ticks] = kc_detail_steady_edge(kc_detail_survey_patience) - steady;
  const kc_u64 first = KC_DETAIL_READ_CYCLES();
  // ptxas deletes a read whose result is unused.
  kc_u64 last = first, used = 0;
  for (int read = 0; read < kc_detail_survey_reads; read++) used |= last = KC_DETAIL_READ_CYCLES();
  words[kc_detail_survey_read_cycles] = used ? last - first : 0;
  words[kc_detail_survey_cycles] = first - cycles;
  words[kc_detail_survey_cycle_reading] = cycles;
  words[kc_detail_survey_steady_reading] = steady;
}

#endif

// All zeros where zones cannot be recorded.
KC_DETAIL_FUNCTION kc_detail_survey kc_detail_take_survey(void) {
  kc_detail_survey survey = {{0}};
#ifdef KC_DETAIL_RECORDER
  kc_detail_survey_clocks(survey.words);
  // C++20 deprecates a sum of two kinds of enumerator.
  const kc_u32 lanes = kc_detail_most_lanes;
  survey.words[kc_detail_survey_cell_words] = kc_detail_cell_lanes + lanes;
  survey.words[kc_detail_survey_recorder] = KC_DETAIL_RECORDER;
#endif
  return survey;
}

// A module's variable is constant to its kernels, and the host sets it. A session that is refused leaves the
// buffer of an earlier one, which running streams still use.
KC_DETAIL_FUNCTION void kc_detail_keep_buffer(kc_u64 buffer) {
#if defined(KC_DETAIL_RECORDER) && !defined(KC_DETAIL_CUDA) && !defined(KC_DETAIL_HIP)
  if (buffer != 0 && buffer != KC_DETAIL_RECORDER) KC_DETAIL_RECORDER = buffer;
#else
  (void)buffer;
#endif
}

KC_DETAIL_FUNCTION void kc_detail_fetch_text(kc_u64 to, kc_u64 from) {
  for (int at = 0; at < kc_detail_text_piece_bytes; at++) ((char*)to)[at] = ((const char*)from)[at];
}

#endif
