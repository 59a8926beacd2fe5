// Ids from NVIDIA's special registers.

#ifndef KCLOCK_DETAIL_WHERE_NVPTX_H
#define KCLOCK_DETAIL_WHERE_NVPTX_H

#include "../clock/ptx-registers.h"

#define KC_DETAIL_PTX_AXES(function, name)                                      \
  KC_DETAIL_FUNCTION kc_u32 function(int axis) {                                \
    if (axis == 0) return kc_detail_ptx_##name##_x();                           \
    return axis == 1 ? kc_detail_ptx_##name##_y() : kc_detail_ptx_##name##_z(); \
  }

KC_DETAIL_PTX_AXES(kc_thread_id, tid)
KC_DETAIL_PTX_AXES(kc_group_size, ntid)
KC_DETAIL_PTX_AXES(kc_group_id, ctaid)
KC_DETAIL_PTX_AXES(kc_grid_size, nctaid)

KC_DETAIL_FUNCTION kc_u32 kc_lane_id(void) {
  return kc_detail_ptx_laneid();
}

KC_DETAIL_FUNCTION kc_u32 kc_sub_group_size(void) {
  return 32;
}

#endif
