// Ids on AMD. Sizes come from HSA's dispatch packet, which is the same in every version of the code object;
// Clang's builtins for them can need the device libraries.

#ifndef KCLOCK_DETAIL_WHERE_AMDGCN_H
#define KCLOCK_DETAIL_WHERE_AMDGCN_H

#include "../platform.h"

// The start of `hsa_kernel_dispatch_packet_t`.
typedef struct {
  unsigned short header, setup, group_size[3], reserved;
  kc_u32 threads[3];
} kc_detail_dispatch_packet;

#ifdef KC_DETAIL_OPENCL
#define KC_DETAIL_PACKET ((__constant kc_detail_dispatch_packet*)__builtin_amdgcn_dispatch_ptr())
#else
#define KC_DETAIL_PACKET ((const kc_detail_dispatch_packet*)__builtin_amdgcn_dispatch_ptr())
#endif

#define KC_DETAIL_FULL_GROUP_SIZE(axis) ((kc_u32)KC_DETAIL_PACKET->group_size[axis])
#define KC_DETAIL_GLOBAL_ID(axis) \
  ((kc_u64)kc_group_id(axis) * KC_DETAIL_FULL_GROUP_SIZE(axis) + kc_thread_id(axis))

KC_DETAIL_FUNCTION kc_u32 kc_thread_id(int axis) {
  if (axis == 0) return __builtin_amdgcn_workitem_id_x();
  return axis == 1 ? __builtin_amdgcn_workitem_id_y() : __builtin_amdgcn_workitem_id_z();
}

KC_DETAIL_FUNCTION kc_u32 kc_group_id(int axis) {
  if (axis == 0) return __builtin_amdgcn_workgroup_id_x();
  return axis == 1 ? __builtin_amdgcn_workgroup_id_y() : __builtin_amdgcn_workgroup_id_z();
}

KC_DETAIL_FUNCTION kc_u32 kc_group_size(int axis) {
  const kc_u32 full = KC_DETAIL_FULL_GROUP_SIZE(axis);
  const kc_u32 left = KC_DETAIL_PACKET->threads[axis] - kc_group_id(axis) * full;
  return left < full ? left : full;
}

KC_DETAIL_FUNCTION kc_u32 kc_grid_size(int axis) {
  return (KC_DETAIL_PACKET->threads[axis] - 1) / KC_DETAIL_FULL_GROUP_SIZE(axis) + 1;
}

KC_DETAIL_FUNCTION kc_u32 kc_lane_id(void) {
  return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
}

KC_DETAIL_FUNCTION kc_u32 kc_sub_group_size(void) {
#if __has_builtin(__builtin_amdgcn_wavefrontsize)
  return __builtin_amdgcn_wavefrontsize();
#else
  return __AMDGCN_WAVEFRONT_SIZE;
#endif
}

#endif
