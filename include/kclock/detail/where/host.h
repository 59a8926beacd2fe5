// Ids on a CPU. Under OpenMP a team is a work-group; otherwise a thread is a grid of its own. Each thread is
// a sub-group of one lane.

#ifndef KCLOCK_DETAIL_WHERE_HOST_H
#define KCLOCK_DETAIL_WHERE_HOST_H

#include "../platform.h"

#if defined(KC_DETAIL_OPENMP) && defined(__clang__)
int kc_detail_omp_thread_num(void) KC_DETAIL_LINKED(omp_get_thread_num);
int kc_detail_omp_num_threads(void) KC_DETAIL_LINKED(omp_get_num_threads);
int kc_detail_omp_team_num(void) KC_DETAIL_LINKED(omp_get_team_num);
int kc_detail_omp_num_teams(void) KC_DETAIL_LINKED(omp_get_num_teams);
#define KC_DETAIL_HOST_AXIS(query, otherwise) (axis == 0 ? (kc_u32)kc_detail_omp_##query() : otherwise)
#elif defined(KC_DETAIL_OPENMP)
// These also hold on GCC's GPUs, where a thread is a whole warp.
#define KC_DETAIL_HOST_AXIS(query, otherwise) (axis == 0 ? (kc_u32)__builtin_omp_get_##query() : otherwise)
#else
#define KC_DETAIL_HOST_AXIS(query, otherwise) ((void)axis, otherwise)
#endif

KC_DETAIL_FUNCTION kc_u32 kc_thread_id(int axis) {
  return KC_DETAIL_HOST_AXIS(thread_num, 0u);
}

KC_DETAIL_FUNCTION kc_u32 kc_group_size(int axis) {
  return KC_DETAIL_HOST_AXIS(num_threads, 1u);
}

KC_DETAIL_FUNCTION kc_u32 kc_group_id(int axis) {
  return KC_DETAIL_HOST_AXIS(team_num, 0u);
}

KC_DETAIL_FUNCTION kc_u32 kc_grid_size(int axis) {
  return KC_DETAIL_HOST_AXIS(num_teams, 1u);
}

KC_DETAIL_FUNCTION kc_u32 kc_lane_id(void) {
  return 0;
}

KC_DETAIL_FUNCTION kc_u32 kc_sub_group_size(void) {
  return 1;
}

#endif
