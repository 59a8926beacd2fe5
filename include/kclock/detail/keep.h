// `KC_KEEP(variable)`: its value must be ready here, and unless it is constant, later work cannot start
// earlier.

#ifndef KCLOCK_DETAIL_KEEP_H
#define KCLOCK_DETAIL_KEEP_H

#include "lanes.h"

// Word by word through a register, which leaves the variable itself in registers.
#define KC_DETAIL_KEEP_COPY(copy, value)                                                  \
  kc_u32 copy[(sizeof(value) + 3) / 4] = {0};                                             \
  __builtin_memcpy(copy, (const void*)&(value), sizeof(value));                           \
  for (unsigned kc_detail_word = 0; kc_detail_word < sizeof copy / 4; kc_detail_word++) { \
    copy[kc_detail_word] = kc_detail_keep_word(copy[kc_detail_word]);                     \
  }

#ifdef __cplusplus

template <typename Value>
KC_DETAIL_FUNCTION void kc_detail_keep(const Value& value) {
  KC_DETAIL_KEEP_COPY(words, value)
}

template <typename Value>
KC_DETAIL_FUNCTION void kc_detail_keep(Value& value) {
  KC_DETAIL_KEEP_COPY(words, value)
  __builtin_memcpy((void*)&value, words, sizeof value);
}

#define KC_KEEP(value) kc_detail_keep(value)

#else

#define KC_KEEP(value)                                                                   \
  do {                                                                                   \
    KC_DETAIL_KEEP_COPY(kc_detail_kept, value)                                           \
    if (!__builtin_types_compatible_p(__typeof__(&(value)), const __typeof__(value)*)) { \
      __builtin_memcpy((void*)&(value), kc_detail_kept, sizeof(value));                  \
    }                                                                                    \
  } while (0)

#endif

#endif
