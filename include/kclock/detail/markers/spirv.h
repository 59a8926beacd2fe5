// A marker in a SPIR-V kernel is a call of an empty function, with a text that has its kind, line, file and
// name. src/languages/spirv/opencl/markers.ts reads it.
//
// The function is weak, so the first compiler must assume that the linker will replace it, and keeps each
// call in its place. SPIR-V has no weak functions, so the driver sees that it is empty, and drops the calls
// before it vectorises. The other ways fail on Intel's CPU runtime: a `noinline` function, a volatile load, a
// prefetch, a built-in whose result is unused and an annotated variable all change the machine code, and
// `__builtin_annotation` never reaches the SPIR-V.

#ifndef KCLOCK_DETAIL_MARKERS_SPIRV_H
#define KCLOCK_DETAIL_MARKERS_SPIRV_H

#include "../platform.h"
#include "../zones/site-text.h"

#ifdef KC_DETAIL_OPENCL
typedef __constant const char* kc_detail_marker_text;
// A driver may refuse to link units that define the same name.
#define KC_DETAIL_MARKER_SYMBOL(name) #name " " __BASE_FILE__
#define KC_DETAIL_MARKER_LINKAGE __attribute__((__weak__))
#else
typedef const char* kc_detail_marker_text;
#define KC_DETAIL_MARKER_SYMBOL(name) #name
#define KC_DETAIL_MARKER_LINKAGE inline __attribute__((__weak__))
#endif

// Without `nomerge`, the calls on two sides of a branch become one, which chooses between their texts.
#define KC_DETAIL_MARKER_FUNCTION(name, ...)                                                  \
  KC_DETAIL_MARKER_LINKAGE                                                                    \
  __attribute__((__nomerge__)) void name(__VA_ARGS__) __asm__(KC_DETAIL_MARKER_SYMBOL(name)); \
  KC_DETAIL_MARKER_LINKAGE void name(__VA_ARGS__)

KC_DETAIL_MARKER_FUNCTION(kc_detail_marker, kc_detail_marker_text text) {
  (void)text;
}

KC_DETAIL_MARKER_FUNCTION(kc_detail_marker_with, kc_detail_marker_text text, kc_u32 payload) {
  (void)text, (void)payload;
}

KC_DETAIL_MARKER_FUNCTION(kc_detail_marker_leave, kc_detail_marker_text text) {
  (void)text;
}

#ifndef KC_DETAIL_OPENCL

// The text is in the object's type, so each call has it as a constant even without optimisation. A lambda
// would not do: DPC++ names a kernel by its number among the lambdas, on which the host's pass must agree.
#define KC_DETAIL_MARKER(kind, name)                                                               \
  (__extension__({                                                                                 \
    struct kc_detail_spirv_marker {                                                                \
      KC_DETAIL_FUNCTION void put() { kc_detail_marker(KC_DETAIL_SITE_TEXT(kind, name)); }         \
      KC_DETAIL_FUNCTION void put(kc_u32 kc_detail_payload) {                                      \
        kc_detail_marker_with(KC_DETAIL_SITE_TEXT(kind, name), kc_detail_payload);                 \
      }                                                                                            \
      KC_DETAIL_FUNCTION void leave() { kc_detail_marker_leave(KC_DETAIL_SITE_TEXT(kind, name)); } \
    };                                                                                             \
    kc_detail_spirv_marker();                                                                      \
  }))

#endif

#endif
