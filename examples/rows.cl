// Sums rows of uneven length, one row a work-group, as a sparse matrix has them. Every 16th row is long.
//
//   kclock run rows.cl --groups 256 --arg 'f32[65536]=random' --arg 'f32[256]=zeros' --arg u32=2048

#include <kclock/kclock.h>

#define LANES 64

__attribute__((reqd_work_group_size(LANES, 1, 1))) kernel void rows(global const float* values,
                                                                    global float* sums, uint usual_length) {
  local float partial[LANES];
  const uint row = get_group_id(0), lane = get_local_id(0);
  const uint length = row % 16 == 0 ? 32 * usual_length : usual_length;

  KC_BEGIN("gather");
  float sum = 0;
  for (uint at = lane; at < length; at += LANES) sum += values[(at * 2654435761u + row) % 65536];
  partial[lane] = sum;
  KC_END("gather");

  KC_BEGIN("reduce");
  for (uint width = LANES / 2; width > 0; width /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < width) partial[lane] += partial[lane + width];
  }
  KC_END("reduce");

  if (lane == 0) sums[row] = partial[0];
}
