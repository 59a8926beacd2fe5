#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

// The names of <kclock/kclock.h>: 12 words of readings and results, then a row of ids for each thread.

layout(local_size_x = 24, local_size_y = 2, local_size_z = 2) in;
layout(binding = 0) buffer Words { uint64_t words[]; };

uint at = 0;

void put(uint64_t word) { words[at++] = word; }

void work() {
  for (int turn = 0; turn < 300; turn++) words[11] = words[11] * 3 + 1;
}

void readClocks() {
  for (int pair = 0; pair < 2; pair++) {
    work();
    put(kc_clock_sub_group());
    work();
    put(packUint2x32(kc_clock_hilo_sub_group()));
  }
  for (int pair = 0; pair < 2; pair++) {
    work();
    put(kc_clock_device());
    work();
    put(packUint2x32(kc_clock_hilo_device()));
  }
  put(isnan(kc_wtime()) ? 0 : uint64_t(kc_wtime() * 1e9lf));
  put(kc_elapsed_device(0xfffffff0ul, 0x10ul));
  put(kc_elapsed_hilo_sub_group(uvec2(0xffffffffu, 0), uvec2(0, 1)).x);
}

void main() {
  const uint width = kc_grid_size(0) * kc_group_size(0), height = kc_grid_size(1) * kc_group_size(1);
  const uint row = (kc_global_id(2) * height + kc_global_id(1)) * width + kc_global_id(0);
  if (row == 0) readClocks();
  at = 12 + 23 * row;
  for (int axis = 0; axis < 3; axis++) {
    put(kc_thread_id(axis));
    put(kc_group_size(axis));
    put(kc_group_id(axis));
    put(kc_grid_size(axis));
    put(kc_global_id(axis));
  }
  put(kc_lane_id());
  put(kc_sub_group_id());
  put(kc_sub_group_size());
  put(kc_lane_mask_eq());
  put(kc_lane_mask_lt());
  put(kc_lane_mask_le());
  put(kc_lane_mask_gt());
  put(kc_lane_mask_ge());
}
