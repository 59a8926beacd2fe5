// All of the header's device side, in functions whose machine code a test can pick out. The test defines
// <SCOPE>_BITS as the table of targets has them, and BARE_<SCOPE> as the compiler's own builtin.

#include <kclock/kclock.h>

#include "kernel.h"

// A single-source compiler also reads the file for the host, whose clocks are not the ones in question.
#if defined(__NVPTX__) || defined(__AMDGCN__) || defined(__CUDA_ARCH__) || !defined(SINGLE_SOURCE)
#define IS_PASS_UNDER_TEST
#if KC_CLOCK_SUB_GROUP_BITS != SUB_GROUP_BITS || KC_HAS_CLOCK_SUB_GROUP != (SUB_GROUP_BITS > 0) ||     \
    KC_CLOCK_WORK_GROUP_BITS != WORK_GROUP_BITS || KC_HAS_CLOCK_WORK_GROUP != (WORK_GROUP_BITS > 0) || \
    KC_CLOCK_DEVICE_BITS != DEVICE_BITS || KC_HAS_CLOCK_DEVICE != (DEVICE_BITS > 0)
#error "the header's widths are not the table's"
#endif
#endif

#define READS(scope)                                                               \
  TWO_READS(read_##scope, kc_clock_##scope())                                      \
  KERNEL(hilo_##scope) {                                                           \
    const kc_hilo begin = kc_clock_hilo_##scope();                                 \
    const kc_hilo ticks = kc_elapsed_hilo_##scope(begin, kc_clock_hilo_##scope()); \
    out[0] = ticks.x;                                                              \
    out[1] = ticks.y;                                                              \
  }

READS(sub_group)
READS(work_group)

#if KC_HAS_CLOCK_DEVICE
READS(device)

KERNEL(seconds) {
  out[0] = (kc_u64)(kc_wtime() * 1e9);
  out[1] = (kc_u64)(kc_wtick() * 1e9);
}
#endif

#ifdef IS_PASS_UNDER_TEST
#ifdef BARE_SUB_GROUP
TWO_READS(bare_sub_group, BARE_SUB_GROUP)
#endif

#ifdef BARE_WORK_GROUP
TWO_READS(bare_work_group, BARE_WORK_GROUP)
#endif

#ifdef BARE_DEVICE
TWO_READS(bare_device, BARE_DEVICE)
#endif
#endif

#if KC_HAS_IDS
KERNEL(ids) {
  for (int axis = 0; axis < 3; axis++) {
    *out++ = kc_thread_id(axis);
    *out++ = kc_group_size(axis);
    *out++ = kc_group_id(axis);
    *out++ = kc_grid_size(axis);
    *out++ = kc_global_id(axis);
  }
  *out++ = kc_lane_id();
  *out++ = kc_sub_group_id();
  *out++ = kc_sub_group_size();
  *out++ = kc_lane_mask_eq() ^ kc_lane_mask_lt();
  *out++ = kc_lane_mask_le() ^ kc_lane_mask_gt();
  *out++ = kc_lane_mask_ge();
#if KC_HAS_GRID_ID
  *out++ = kc_grid_id();
#endif
}
#endif

#if KC_HAS_UNIT_ID && !(defined(_OPENMP) && !defined(__clang__))
TWO_READS(unit, kc_unit_id())
#endif
