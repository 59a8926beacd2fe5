// Where the code runs. An axis is 0, 1 or 2, and 0 varies fastest: CUDA's x, and SYCL's last dimension.

#ifndef KCLOCK_DETAIL_WHERE_H
#define KCLOCK_DETAIL_WHERE_H

#include "../clock/processor.h"

// Each of these defines kc_thread_id, kc_group_size, kc_group_id, kc_grid_size, kc_lane_id and
// kc_sub_group_size, KC_DETAIL_SUB_GROUP_ID() unless sub-groups are runs of consecutive threads, and
// KC_DETAIL_GLOBAL_ID(axis) if the last work-group can be smaller than the others.
#if defined(KC_DETAIL_NVPTX)
#include "nvptx.h"
#elif defined(KC_DETAIL_AMDGCN)
#include "amdgcn.h"
#elif defined(KC_DETAIL_OPENCL)
#include "opencl-c.h"
#elif defined(KC_DETAIL_SPIR)
#include "spirv.h"
#elif defined(KC_DETAIL_ADAPTIVECPP) || defined(KC_DETAIL_ONE_PASS) || defined(__SYCL_DEVICE_ONLY__)
#define KC_DETAIL_NO_IDS
#else
#include "host.h"
#endif

#ifdef KC_DETAIL_NO_IDS

#define KC_HAS_IDS 0
#define KC_DETAIL_NO_ID KC_DETAIL_MISSING("this compiler's ids can be had only from the kernel's nd_item")
KC_DETAIL_NO_ID kc_u32 kc_thread_id(int), kc_group_size(int), kc_group_id(int), kc_grid_size(int);
KC_DETAIL_NO_ID kc_u32 kc_lane_id(void), kc_sub_group_size(void), kc_sub_group_id(void);
KC_DETAIL_NO_ID kc_u64 kc_global_id(int), kc_lane_mask_eq(void), kc_lane_mask_lt(void), kc_lane_mask_le(void),
    kc_lane_mask_gt(void), kc_lane_mask_ge(void);

#else

#define KC_HAS_IDS 1

// Among all threads of the launch, without its offset.
KC_DETAIL_FUNCTION kc_u64 kc_global_id(int axis) {
#ifdef KC_DETAIL_GLOBAL_ID
  return KC_DETAIL_GLOBAL_ID(axis);
#else
  return (kc_u64)kc_group_id(axis) * kc_group_size(axis) + kc_thread_id(axis);
#endif
}

// NVIDIA's %warpid is a slot of the SM, and can change while a warp runs.
KC_DETAIL_FUNCTION kc_u32 kc_sub_group_id(void) {
#ifdef KC_DETAIL_SUB_GROUP_ID
  return KC_DETAIL_SUB_GROUP_ID();
#else
  const kc_u32 row = kc_thread_id(2) * kc_group_size(1) + kc_thread_id(1);
  return (row * kc_group_size(0) + kc_thread_id(0)) / kc_sub_group_size();
#endif
}

// Bit n stands for lane n. No bit at or above the sub-group's size is set. On PoCL that can exceed 64.
KC_DETAIL_FUNCTION kc_u64 kc_lane_mask_eq(void) {
  return kc_lane_id() < 64 ? (kc_u64)1 << kc_lane_id() : 0;
}

KC_DETAIL_FUNCTION kc_u64 kc_lane_mask_lt(void) {
  return kc_lane_mask_eq() - 1;
}

KC_DETAIL_FUNCTION kc_u64 kc_lane_mask_le(void) {
  return kc_lane_mask_lt() | kc_lane_mask_eq();
}

KC_DETAIL_FUNCTION kc_u64 kc_lane_mask_ge(void) {
  const kc_u32 size = kc_sub_group_size();
  return ~kc_lane_mask_lt() & ~(kc_u64)0 >> (size < 64 ? 64 - size : 0);
}

KC_DETAIL_FUNCTION kc_u64 kc_lane_mask_gt(void) {
  return kc_lane_mask_ge() & ~kc_lane_mask_eq();
}

#endif

// The SM, CU or core: unique on the device, with gaps in the numbering.
#ifdef KC_DETAIL_UNIT_ID
#define KC_HAS_UNIT_ID 1
KC_DETAIL_FUNCTION kc_u32 kc_unit_id(void) {
  return KC_DETAIL_UNIT_ID();
}
#else
#define KC_HAS_UNIT_ID 0
KC_DETAIL_MISSING("this target does not tell which unit runs the code; test KC_HAS_UNIT_ID")
kc_u32 kc_unit_id(void);
#endif

// Tells one launch from the next. CUDA and HIP parse kernels on the host too, so there it must be declared.
#if defined(KC_DETAIL_GRID_ID)
#define KC_HAS_GRID_ID 1
KC_DETAIL_FUNCTION kc_u64 kc_grid_id(void) {
  return KC_DETAIL_GRID_ID();
}
#elif defined(KC_DETAIL_CUDA) || defined(KC_DETAIL_HIP)
#define KC_HAS_GRID_ID 0
KC_DETAIL_DEVICE kc_u64 kc_grid_id(void);
#else
#define KC_HAS_GRID_ID 0
KC_DETAIL_MISSING("only NVIDIA and AMD GPUs number their launches; test KC_HAS_GRID_ID")
kc_u64 kc_grid_id(void);
#endif

#endif
