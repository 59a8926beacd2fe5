// Device code for the tests that really run: readings of every clock, and every id.

#include <kclock/kclock.h>

#ifdef __OPENCL_C_VERSION__
#define GLOBAL global
#else
#define GLOBAL
#endif

enum { reading_count = 12, id_count = 23 };

// Longer than the coarsest step of any clock.
KC_DETAIL_FUNCTION void work(void) {
  volatile kc_u32 left = 5000;
  while (left > 0) {
    left = left - 1;
  }
}

// Four for each scope. The second and fourth come from the two-word form.
#define READ_FOUR(scope)                           \
  for (int pair = 0; pair < 2; pair++) {           \
    work();                                        \
    *out++ = kc_clock_##scope();                   \
    work();                                        \
    const kc_hilo words = kc_clock_hilo_##scope(); \
    *out++ = (kc_u64)words.y << 32 | words.x;      \
  }

KC_DETAIL_FUNCTION void read_clocks(GLOBAL kc_u64* out) {
  READ_FOUR(sub_group)
  READ_FOUR(work_group)
  READ_FOUR(device)
}

#if KC_HAS_IDS
// Each thread fills the row of its global id.
KC_DETAIL_FUNCTION void read_ids(GLOBAL kc_u64* rows) {
  const kc_u64 width = kc_grid_size(0) * kc_group_size(0), height = kc_grid_size(1) * kc_group_size(1);
  GLOBAL kc_u64* out =
      rows + id_count * ((kc_global_id(2) * height + kc_global_id(1)) * width + kc_global_id(0));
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
  *out++ = kc_lane_mask_eq();
  *out++ = kc_lane_mask_lt();
  *out++ = kc_lane_mask_le();
  *out++ = kc_lane_mask_gt();
  *out++ = kc_lane_mask_ge();
}
#endif
