// Every zone macro, in a kernel of whichever language this is compiled as.

#include <kclock/kclock.h>

typedef struct {
  float x, y;
  char z;
} point;

KC_DETAIL_FUNCTION float helper(KC_CONTEXT, float value) {
  KC_ZONE_WITH("helper", 7);
  return value * value;
}

KC_DETAIL_FUNCTION void body(float* data) {
  KC_KERNEL("everything");
  const double fixed = data[1];
  point moved = {data[2], 1, 2};
  KC_BEGIN_WITH("copy", data[3]);
  KC_MARK("mark");
  KC_KEEP(fixed);
  KC_KEEP(moved);
  KC_END("copy");
  if (moved.x > 3) return;
  KC_ZONE_ANY("any");
  KC_ZONE("zone");
  data[0] = helper(kc_context, moved.y);
}

#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
extern "C" KC_DETAIL_ENTRY void kernel(float* data) {
  body(data);
}
#else
void kernel(float* data) {
#ifdef _OPENMP
#pragma omp target map(data [0:4])
#endif
  body(data);
}
#endif
