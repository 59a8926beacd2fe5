// Named zones in C and C++. docs/reference/zones.md is the manual.

#ifndef KCLOCK_DETAIL_ZONES_H
#define KCLOCK_DETAIL_ZONES_H

#include "../platform.h"

#ifdef KC_DETAIL_OPENCL
#include "opencl-c.h"
#else

#include "recorder-address.h"

#ifdef KC_DETAIL_RECORDER
#include "../keep.h"
#include "context.h"
#include "recorder.h"
#endif

// These macros expand in the user's code, where their casts, and one block's context hiding another's, are no
// cause for a warning.
#ifndef __CUDACC_RTC__
#pragma GCC system_header
#endif

// What a helper function is passed. The name is the message that a zone without it gets from any compiler.
#define kc_context kc_zones_need_KC_KERNEL_or_KC_CONTEXT

// In C++ this is an expression too, so it also serves as the argument.
#define KC_CONTEXT kc_detail_context(kc_context)

#define KC_KERNEL(name) KC_DETAIL_KERNEL(name, 0)
#define KC_KERNEL_AT(name, index) KC_DETAIL_KERNEL(name, (kc_u32)(index) + 1)
#define KC_ZONE(name) KC_DETAIL_ZONE(name, 0, 0)
#define KC_ZONE_WITH(name, payload) KC_DETAIL_ZONE(name, 1, (kc_u32)(payload))
#define KC_BEGIN(name) KC_DETAIL_INSTANT("b", name, 0, 0)
#define KC_BEGIN_WITH(name, payload) KC_DETAIL_INSTANT("b", name, 1, (kc_u32)(payload))
#define KC_END(name) KC_DETAIL_INSTANT("e", name, 0, 0)
#define KC_MARK(name) KC_DETAIL_INSTANT("m", name, 0, 0)
#define KC_MARK_WITH(name, payload) KC_DETAIL_INSTANT("m", name, 1, (kc_u32)(payload))

#ifdef KC_DETAIL_RECORDER

#define KC_DETAIL_QUOTE(text) KC_DETAIL_QUOTE_AS_IS(text)
#define KC_DETAIL_QUOTE_AS_IS(text) #text

// A site is the address of this text, so nothing has to list the names.
#define KC_DETAIL_SITE(kind, name) \
  kind KC_DETAIL_QUOTE(__LINE__) "\n" __FILE__ "\n" name KC_DETAIL_TEXT_PADDING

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
  __attribute__((__always_inline__)) KC_DETAIL_ANYWHERE ~kc_detail_scoped() { finish(&state); }
};
#define KC_DETAIL_SCOPED(type, variable, start, finish) kc_detail_scoped<type, finish> variable = {start}
#define KC_DETAIL_STATE_OF(variable) (&variable.state)
#else
#define KC_DETAIL_SCOPED(type, variable, start, finish) \
  KC_DETAIL_NO_JUMPS(variable) type variable __attribute__((__cleanup__(finish), __unused__)) = start
#define KC_DETAIL_STATE_OF(variable) (&variable)
#endif

// The same with a name of its own, also where a user's macro puts several on one line.
#define KC_DETAIL_NUMBERED(number, type, start, finish) KC_DETAIL_PASTED(number, type, start, finish)
#define KC_DETAIL_PASTED(number, type, start, finish) \
  KC_DETAIL_SCOPED(type, kc_detail_zone_##number, start, finish)
#if defined(__clang__) && __clang_major__ >= 22
#define KC_DETAIL_UNNAMED(...)                                                              \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wc2y-extensions\"") \
      KC_DETAIL_NUMBERED(__COUNTER__, __VA_ARGS__) _Pragma("clang diagnostic pop")
#else
#define KC_DETAIL_UNNAMED(...) KC_DETAIL_NUMBERED(__COUNTER__, __VA_ARGS__)
#endif

#define KC_DETAIL_KERNEL(name, index)                                                                  \
  KC_DETAIL_SCOPED(kc_detail_stream, kc_detail_own, kc_detail_enter(KC_DETAIL_SITE("k", name), index), \
                   kc_detail_leave);                                                                   \
  KC_DETAIL_DECLARE_CONTEXT(KC_DETAIL_STATE_OF(kc_detail_own))

#define KC_DETAIL_PREPARE(kind, name, has_payload, payload) \
  kc_detail_prepare(kc_detail_stream_of(kc_context), KC_DETAIL_SITE(kind, name), has_payload, payload)

#define KC_DETAIL_ZONE(name, has_payload, payload)                                                      \
  KC_DETAIL_UNNAMED(kc_detail_zone, kc_detail_open(KC_DETAIL_PREPARE("z", name, has_payload, payload)), \
                    kc_detail_close)

#define KC_DETAIL_INSTANT(kind, name, has_payload, payload) \
  kc_detail_instant(KC_DETAIL_PREPARE(kind, name, has_payload, payload))

#define KC_ZONE_ANY(name)                                                                  \
  KC_DETAIL_UNNAMED(kc_detail_loose_zone, kc_detail_open_loose(KC_DETAIL_SITE("z", name)), \
                    kc_detail_close_loose)

#else

// Nothing is evaluated, yet every argument is checked and counts as used.
typedef void* kc_detail_context;

#define KC_DETAIL_KERNEL(name, index)                              \
  const kc_detail_context kc_context __attribute__((__unused__)) = \
      ((void)sizeof("" name), (void)sizeof(index), (void*)0)
#define KC_DETAIL_ZONE(name, has_payload, payload) \
  ((void)kc_context, (void)sizeof("" name), (void)sizeof(payload))
#define KC_DETAIL_INSTANT(kind, name, has_payload, payload) KC_DETAIL_ZONE(name, has_payload, payload)
#define KC_ZONE_ANY(name) ((void)sizeof("" name))
#define KC_KEEP(value) ((void)sizeof(value))

#endif

#endif

#endif
