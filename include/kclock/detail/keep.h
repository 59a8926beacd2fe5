// `KC_KEEP(variable)`: its value must be ready here, and unless it is constant, later work cannot start
// earlier.

#ifndef KCLOCK_DETAIL_KEEP_H
#define KCLOCK_DETAIL_KEEP_H

#include "lanes/lanes.h"

#ifdef __CUDACC_RTC__
#define KC_DETAIL_COPY memcpy
#else
#define KC_DETAIL_COPY __builtin_memcpy
#endif

// Word by word through a register, which leaves the variable itself in registers. No word ever differs, so
// nothing is stored in memory, which may be constant or another thread's; but a compiler cannot know that.
KC_DETAIL_FUNCTION void kc_detail_keep_word_at(char* at, unsigned bytes, int is_constant) {
  kc_u32 word = 0;
  KC_DETAIL_COPY(&word, at, bytes);
  const kc_u32 kept = kc_detail_keep_word(word);
  if (!is_constant && kept != word) KC_DETAIL_COPY(at, &kept, bytes);
}

#ifdef __cplusplus

// By halves, since `--probes` would time a loop that the compiler has left.
template <unsigned bytes, bool is_one_word = (bytes <= 4)>
struct kc_detail_keeper {
  KC_DETAIL_FUNCTION void keep(char* at, int is_constant) {
    const unsigned half = (bytes + 7) / 8 * 4;
    kc_detail_keeper<half>::keep(at, is_constant);
    kc_detail_keeper<bytes - half>::keep(at + half, is_constant);
  }
};

template <unsigned bytes>
struct kc_detail_keeper<bytes, true> {
  KC_DETAIL_FUNCTION void keep(char* at, int is_constant) { kc_detail_keep_word_at(at, bytes, is_constant); }
};

#endif

// What follows casts `const` away, and in C it expands in the user's code.
#ifndef __CUDACC_RTC__
#pragma GCC system_header
#endif

#ifdef __cplusplus

template <typename Value>
KC_DETAIL_FUNCTION void kc_detail_keep(const Value& value) {
  kc_detail_keeper<sizeof(value)>::keep((char*)&value, 1);
}

template <typename Value>
KC_DETAIL_FUNCTION void kc_detail_keep(Value& value) {
  kc_detail_keeper<sizeof(value)>::keep((char*)&value, 0);
}

#define KC_KEEP(value) kc_detail_keep(value)

#else

#define KC_DETAIL_KEEP(value, is_constant)                                                       \
  do {                                                                                           \
    char* kc_detail_bytes = (char*)&(value);                                                     \
    const unsigned kc_detail_whole = sizeof(value) / 4 * 4;                                      \
    for (unsigned kc_detail_at = 0; kc_detail_at != kc_detail_whole; kc_detail_at += 4) {        \
      kc_detail_keep_word_at(kc_detail_bytes + kc_detail_at, 4, is_constant);                    \
    }                                                                                            \
    if (sizeof(value) % 4)                                                                       \
      kc_detail_keep_word_at(kc_detail_bytes + kc_detail_whole, sizeof(value) % 4, is_constant); \
  } while (0)

#define KC_KEEP(value) \
  KC_DETAIL_KEEP(value, __builtin_types_compatible_p(__typeof__(&(value)), const __typeof__(value)*))

#endif

#endif
