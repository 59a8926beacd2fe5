#include <hip/hip_runtime_api.h>
#include <kclock/kclock.h>

extern "C" __attribute__((visibility("default"))) KC_DETAIL_DEVICE void stand_in_spend(kc_u64 ticks);

static __attribute__((noinline)) KC_DETAIL_DEVICE void meet() {
  stand_in_spend(1);
}

extern "C" KC_DETAIL_ENTRY void features(void*) {
#include "body.h"
}

int main() {
  KC_SESSION();
  void* unused = nullptr;
  void* arguments[] = {&unused};
  return hipLaunchKernel(reinterpret_cast<void*>(features), 1, 1, arguments, 0, nullptr) != hipSuccess;
}
