// Variables that end a zone however their block is left.

#ifndef KCLOCK_DETAIL_ZONES_SCOPES_H
#define KCLOCK_DETAIL_ZONES_SCOPES_H

#include "../platform.h"

// These macros expand in the user's code.
#ifndef __CUDACC_RTC__
#pragma GCC system_header
#endif

// GCC's C lets a `goto` or a `case` jump past a variable, and still cleans it up; but not past a
// variable-length type.
#if defined(__clang__) || defined(__cplusplus)
#define KC_DETAIL_NO_JUMPS(variable)
#else
#define KC_DETAIL_NO_JUMPS(variable)                                                                  \
  _Pragma("GCC diagnostic push") _Pragma(                                                             \
      "GCC diagnostic ignored \"-Wvla\"") typedef char variable##_cannot_be_jumped_past[((void)0, 1)] \
      __attribute__((__unused__));                                                                    \
  _Pragma("GCC diagnostic pop")
#endif

// Declares a variable, and calls a function on it however its block is left.
#ifdef __cplusplus
template <typename State, void (*finish)(State*)>
struct kc_detail_scoped {
  State state;
  inline __attribute__((__always_inline__)) KC_DETAIL_ANYWHERE ~kc_detail_scoped() { finish(&state); }
};
#define KC_DETAIL_SCOPED(variable, type, start, finish) kc_detail_scoped<type, finish> variable = {start}
#define KC_DETAIL_STATE_OF(variable) (&variable.state)
#else
#define KC_DETAIL_SCOPED(variable, type, start, finish) \
  KC_DETAIL_NO_JUMPS(variable) type variable __attribute__((__cleanup__(finish), __unused__)) = start
#define KC_DETAIL_STATE_OF(variable) (&variable)
#endif

// Keeps a temporary object until its block is left.
#define KC_DETAIL_HELD(variable, object) __attribute__((__unused__)) auto&& variable = object

// Either of those with a name of its own, also where a user's macro puts several on one line.
#define KC_DETAIL_NUMBERED(number, ...) KC_DETAIL_PASTED(number, __VA_ARGS__)
#define KC_DETAIL_PASTED(number, declare, ...) declare(kc_detail_zone_##number, __VA_ARGS__)
#if defined(__clang__) && __clang_major__ >= 22
#define KC_DETAIL_UNNAMED(...)                                                              \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
      KC_DETAIL_NUMBERED(__COUNTER__, __VA_ARGS__) _Pragma("clang diagnostic pop")
#elif defined(__CUDACC_RTC__)
// NVRTC has no counter.
#define KC_DETAIL_UNNAMED(...) KC_DETAIL_NUMBERED(__LINE__, __VA_ARGS__)
#else
#define KC_DETAIL_UNNAMED(...) KC_DETAIL_NUMBERED(__COUNTER__, __VA_ARGS__)
#endif

#endif
