// The host's pass compiles a device's functions too, and there their markers are nothing.

#ifndef KCLOCK_DETAIL_MARKERS_HOST_PASS_H
#define KCLOCK_DETAIL_MARKERS_HOST_PASS_H

#include "../platform.h"

struct kc_detail_no_marker {
  KC_DETAIL_FUNCTION void put(kc_u32 = 0) {}
  KC_DETAIL_FUNCTION void leave() {}
};

#define KC_DETAIL_MARKER(kind, name) ((void)sizeof("" name), kc_detail_no_marker())

#endif
