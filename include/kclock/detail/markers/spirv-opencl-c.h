// The markers of OpenCL C that is compiled offline to SPIR-V.

#ifndef KCLOCK_DETAIL_MARKERS_SPIRV_OPENCL_C_H
#define KCLOCK_DETAIL_MARKERS_SPIRV_OPENCL_C_H

// Clang takes the function of a `cleanup` attribute for a pointer, though it only calls it.
#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

#include "../zones/scopes.h"
#include "spirv.h"

KC_DETAIL_FUNCTION void kc_detail_leave_scope(__private const kc_detail_marker_text* text) {
  kc_detail_marker_leave(*text);
}

#define KC_DETAIL_PUT(kind, name) kc_detail_marker(KC_DETAIL_SITE_TEXT(kind, name))
#define KC_DETAIL_PUT_WITH(kind, name, payload) \
  kc_detail_marker_with(KC_DETAIL_SITE_TEXT(kind, name), (kc_u32)(payload))

#define KC_DETAIL_MARKED_SCOPE(variable, name, begin)                                                    \
  const kc_detail_marker_text variable __attribute__((__cleanup__(kc_detail_leave_scope), __unused__)) = \
      (begin, KC_DETAIL_SITE_TEXT("z", name))

#define KC_ZONE(name) KC_DETAIL_UNNAMED(KC_DETAIL_MARKED_SCOPE, name, KC_DETAIL_PUT("z", name))
#define KC_ZONE_WITH(name, payload) \
  KC_DETAIL_UNNAMED(KC_DETAIL_MARKED_SCOPE, name, KC_DETAIL_PUT_WITH("z", name, payload))
#define KC_BEGIN(name) KC_DETAIL_PUT("b", name)
#define KC_BEGIN_WITH(name, payload) KC_DETAIL_PUT_WITH("b", name, payload)
#define KC_END(name) KC_DETAIL_PUT("e", name)
#define KC_MARK(name) KC_DETAIL_PUT("m", name)
#define KC_MARK_WITH(name, payload) KC_DETAIL_PUT_WITH("m", name, payload)

// The same with kclock and without, so that both round alike.
#define KC_KEEP(value) \
  (__extension__(      \
      { __attribute__((__unused__)) volatile __typeof__((void)0, (value)) kc_detail_kept = (value); }))

#endif
