// What a user writes, with nothing of its own that a strict compiler would warn of: every macro, and blocks
// with `KC_KERNEL` inside one another.

#include <kclock/kclock.h>
#ifdef _OPENMP
#include <kclock/omp.h>
#endif

#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
#define ON_DEVICE KC_DETAIL_DEVICE
#else
#define ON_DEVICE
#endif

static ON_DEVICE float helper(KC_CONTEXT, float value, unsigned number, long wide) {
  KC_ZONE_WITH("unsigned", number);
  KC_ZONE_WITH("wide", wide);
  KC_ZONE_ANY("any");
  KC_BEGIN_WITH("pair", value);
  KC_MARK("mark");
  KC_MARK_WITH("number", 1);
  KC_KEEP(value);
  KC_END("pair");
  {
    KC_KERNEL("in a helper");
    KC_BEGIN("open");
  }
  return value;
}

static ON_DEVICE void nested(float* data) {
  KC_KERNEL("outer");
  for (int row = 0; row < 4; row++) {
    KC_KERNEL_AT("inner", row);
    KC_ZONE("row");
    data[row] = helper(kc_context, data[row], 1, 2);
  }
}

#if defined(__CUDACC__) || defined(__CUDA__) || defined(__HIP__)
KC_DETAIL_ENTRY void kernel(float* data);
KC_DETAIL_ENTRY void kernel(float* data) {
  nested(data);
}
#endif

int main(void) {
  KC_SESSION();
#if !defined(__CUDACC__) && !defined(__CUDA__) && !defined(__HIP__)
  {
    float data[4] = {0, 0, 0, 0};
    nested(data);
  }
#endif
  KC_LAUNCH();
#ifdef _OPENMP
  if (kc_ticks_per_second(KC_OPENMP, 0) < 0) return 1;
#endif
  return kc_ticks_per_second(KC_HOST, 0) < 0;
}
