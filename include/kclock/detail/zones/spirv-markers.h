// Inert markers in SPIR-V kernels, for SYCL and for OpenCL C that is compiled offline. kclock's editor turns
// them into probes as the program loads the module.
//
// A marker is a call of an empty function, with a text that has its kind, line, file and name. The function
// is weak, so the first compiler must assume that the linker will replace it, and keeps each call in its place.
// SPIR-V has no weak functions, so the driver sees that it is empty, and drops the calls before it vectorises.
// An annotation loses its place on the way to SPIR-V. A `noinline` function, a volatile load, a prefetch and
// an unused built-in all change the machine code.

#ifndef KCLOCK_DETAIL_ZONES_SPIRV_MARKERS_H
#define KCLOCK_DETAIL_ZONES_SPIRV_MARKERS_H

#include "../platform.h"

#ifdef KC_DETAIL_OPENCL
typedef __constant const char* kc_detail_marker_text;
// The driver links the units of a program, and refuses a name that two of them define.
#define KC_DETAIL_MARKER_SYMBOL(name) #name " " __BASE_FILE__
#define KC_DETAIL_MARKER_LINKAGE __attribute__((__weak__))
#else
typedef const char* kc_detail_marker_text;
#define KC_DETAIL_MARKER_SYMBOL(name) #name
#define KC_DETAIL_MARKER_LINKAGE inline __attribute__((__weak__))
#endif

// Without `nomerge`, the calls on two sides of a branch become one, which chooses between their texts.
#define KC_DETAIL_MARKER_FUNCTION(type, name, ...)                                      \
  KC_DETAIL_MARKER_LINKAGE __attribute__((__nomerge__)) type name(__VA_ARGS__) __asm__( \
      KC_DETAIL_MARKER_SYMBOL(name));                                                   \
  KC_DETAIL_MARKER_LINKAGE type name(__VA_ARGS__)

KC_DETAIL_MARKER_FUNCTION(void, kc_detail_marker, kc_detail_marker_text text) {
  (void)text;
}

KC_DETAIL_MARKER_FUNCTION(void, kc_detail_marker_with, kc_detail_marker_text text, kc_u32 payload) {
  (void)text, (void)payload;
}

KC_DETAIL_MARKER_FUNCTION(void, kc_detail_marker_leave, kc_detail_marker_text text) {
  (void)text;
}

KC_DETAIL_MARKER_FUNCTION(kc_u32, kc_detail_marker_keep, kc_u32 word) {
  return word;
}

KC_DETAIL_FUNCTION void kc_detail_leave_scope(const kc_detail_marker_text* text) {
  kc_detail_marker_leave(*text);
}

#endif
