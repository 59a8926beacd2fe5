// Ids from OpenCL C's own functions. On a device without sub-groups, each work-item is one.

#ifndef KCLOCK_DETAIL_WHERE_OPENCL_C_H
#define KCLOCK_DETAIL_WHERE_OPENCL_C_H

#include "../platform.h"

// PoCL fails to launch a kernel that gives these functions a variable (7.1), or branches between them (3.1).
#define KC_DETAIL_ON_AXIS(builtin, axis) \
  ((axis == 0) * builtin(0) + (axis == 1) * builtin(1) + (axis == 2) * builtin(2))

#define KC_DETAIL_OPENCL_AXES(function, builtin)     \
  KC_DETAIL_FUNCTION kc_u32 function(int axis) {     \
    return (kc_u32)KC_DETAIL_ON_AXIS(builtin, axis); \
  }

KC_DETAIL_OPENCL_AXES(kc_thread_id, get_local_id)
KC_DETAIL_OPENCL_AXES(kc_group_size, get_local_size)
KC_DETAIL_OPENCL_AXES(kc_group_id, get_group_id)
KC_DETAIL_OPENCL_AXES(kc_grid_size, get_num_groups)

#define KC_DETAIL_GLOBAL_ID(axis) \
  (KC_DETAIL_ON_AXIS(get_global_id, axis) - KC_DETAIL_ON_AXIS(get_global_offset, axis))

#if defined(cl_intel_subgroups) || \
    ((defined(cl_khr_subgroups) || defined(__opencl_c_subgroups)) && __OPENCL_C_VERSION__ >= 200)
#define KC_DETAIL_SUB_GROUP_ID() get_sub_group_id()
#endif

KC_DETAIL_FUNCTION kc_u32 kc_lane_id(void) {
#ifdef KC_DETAIL_SUB_GROUP_ID
  return get_sub_group_local_id();
#else
  return 0;
#endif
}

KC_DETAIL_FUNCTION kc_u32 kc_sub_group_size(void) {
#ifdef KC_DETAIL_SUB_GROUP_ID
  return get_max_sub_group_size();
#else
  return 1;
#endif
}

#endif
