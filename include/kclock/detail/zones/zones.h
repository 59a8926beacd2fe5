// Named zones in C and C++. docs/reference/zones.md and self-recording.md are the manual.

#ifndef KCLOCK_DETAIL_ZONES_H
#define KCLOCK_DETAIL_ZONES_H

#include "../platform.h"

#ifdef KC_DETAIL_OPENCL
#include "opencl-c.h"
#else

#include "../markers/markers.h"
#include "recorder-address.h"
#include "scopes.h"
#include "site-text.h"

#ifdef KC_DETAIL_MARKER
// The `kc_context` that a marker finds. A helper with `KC_CONTEXT` refuses it, and its type's name is the
// message.
enum kc_without_KC_KERNEL_remove_KC_CONTEXT { kc_zones_need_KC_KERNEL_or_KC_CONTEXT };
typedef kc_without_KC_KERNEL_remove_KC_CONTEXT kc_detail_no_context;
#endif

#if defined(KC_DETAIL_MARKER) && !defined(KC_DISABLE)
#define KC_DETAIL_MARKS
#endif

#ifdef KC_DETAIL_RECORDER
#include "context.h"
#include "recorder.h"
#elif defined(KC_DETAIL_MARKS) && defined(KC_DETAIL_SYCL)
// DPC++ names a kernel after the function around it, so KC_CONTEXT must have the type of the host's pass.
#include "context.h"
#endif

#ifdef KC_DETAIL_MARKS
#include "dispatch.h"
#endif

#if defined(KC_DETAIL_RECORDER) || defined(KC_DETAIL_MARKS)
#include "../keep.h"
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

// The recorder.
#ifdef KC_DETAIL_RECORDER

// A site is the address of this text, so nothing has to list the names.
#define KC_DETAIL_SITE(kind, name) KC_DETAIL_SITE_TEXT(kind, name) KC_DETAIL_TEXT_PADDING

#define KC_DETAIL_RECORDED_KERNEL(name, index)                                                         \
  KC_DETAIL_SCOPED(kc_detail_own, kc_detail_stream, kc_detail_enter(KC_DETAIL_SITE("k", name), index), \
                   kc_detail_leave);                                                                   \
  KC_DETAIL_DECLARE_CONTEXT(KC_DETAIL_STATE_OF(kc_detail_own))

#define KC_DETAIL_LOOSE_ZONE(name)                                                                     \
  KC_DETAIL_UNNAMED(KC_DETAIL_SCOPED, kc_detail_zone, kc_detail_open_loose(KC_DETAIL_SITE("z", name)), \
                    kc_detail_close)

#endif

// Markers, with the recorder or without.
#if defined(KC_DETAIL_MARKS)

#define KC_DETAIL_DISPATCHED(kind, name, payload)                                                            \
  kc_zones_on_the_host_need_KC_KERNEL(kc_context), KC_DETAIL_MARKER(kind, name), KC_DETAIL_SITE(kind, name), \
      payload

#define KC_DETAIL_ZONE(name, has_payload, payload) \
  KC_DETAIL_UNNAMED(KC_DETAIL_HELD, kc_detail_scope<has_payload>(KC_DETAIL_DISPATCHED("z", name, payload)))

#define KC_DETAIL_INSTANT(kind, name, has_payload, payload)             \
  (kc_detail_point<has_payload, kind[0], KC_DETAIL_NAME_IN_TEXT(name)>( \
      KC_DETAIL_DISPATCHED(kind, name, payload)))

#ifdef KC_DETAIL_RECORDER

#define KC_DETAIL_KERNEL(name, index) \
  KC_DETAIL_MARKER("r", name).put();  \
  KC_DETAIL_RECORDED_KERNEL(name, index)

// It cannot know whether its kernel has `KC_KERNEL`, so it serves both kinds.
#define KC_ZONE_ANY(name)     \
  KC_DETAIL_LOOSE_ZONE(name); \
  KC_DETAIL_UNNAMED(KC_DETAIL_HELD, kc_detail_scope<0>(::kc_context, KC_DETAIL_MARKER("a", name), "", 0))

#else

#define KC_DETAIL_NAMING(name, index) ((void)(index), KC_DETAIL_MARKER("k", name).put())

#ifdef KC_DETAIL_SYCL
#define KC_DETAIL_KERNEL(name, index) \
  KC_DETAIL_NAMING(name, index);      \
  KC_DETAIL_DECLARE_CONTEXT(nullptr)
#else
typedef kc_detail_no_context kc_detail_context;
#define KC_DETAIL_KERNEL(name, index) KC_DETAIL_NAMING(name, index)
#endif

#define KC_DETAIL_SITE(kind, name) nullptr
#define KC_ZONE_ANY(name) KC_ZONE(name)

#endif

// The recorder alone.
#elif defined(KC_DETAIL_RECORDER)

#define KC_DETAIL_ZONE(name, has_payload, payload)                                                      \
  KC_DETAIL_UNNAMED(                                                                                    \
      KC_DETAIL_SCOPED, kc_detail_zone,                                                                 \
      kc_detail_open(kc_detail_stream_of(kc_context), KC_DETAIL_SITE("z", name), has_payload, payload), \
      kc_detail_close)

#define KC_DETAIL_INSTANT(kind, name, has_payload, payload)                               \
  kc_detail_instant(kc_detail_stream_of(kc_context), kind[0], KC_DETAIL_SITE(kind, name), \
                    KC_DETAIL_NAME_IN_TEXT(name), has_payload, payload)

#define KC_DETAIL_KERNEL(name, index) KC_DETAIL_RECORDED_KERNEL(name, index)
#define KC_ZONE_ANY(name) KC_DETAIL_LOOSE_ZONE(name)

// Neither. Nothing is evaluated, yet every argument is checked and counts as used.
#else

#ifdef KC_DETAIL_MARKER
typedef kc_detail_no_context kc_detail_context;
#define KC_DETAIL_KERNEL(name, index) ((void)sizeof("" name), (void)sizeof(index))
#else
typedef void* kc_detail_context;
#define KC_DETAIL_KERNEL(name, index)                              \
  const kc_detail_context kc_context __attribute__((__unused__)) = \
      ((void)sizeof("" name), (void)sizeof(index), (void*)0)
#endif

#define KC_DETAIL_ZONE(name, has_payload, payload) \
  ((void)kc_context, (void)sizeof("" name), (void)sizeof(payload))
#define KC_DETAIL_INSTANT(kind, name, has_payload, payload) KC_DETAIL_ZONE(name, has_payload, payload)
#define KC_ZONE_ANY(name) ((void)sizeof("" name))
#define KC_KEEP(value) ((void)sizeof(value))

#endif

#endif

#endif
