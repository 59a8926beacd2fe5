// Zones in a kernel of one thread, which is all that the stand-in for HIP runs.

#include <hip/hip_runtime_api.h>
#include <kclock/kclock.h>

#include <cstdio>

extern "C" void stand_in_set_clock(kc_u64 ticks);
extern "C" __attribute__((visibility("default"))) KC_DETAIL_DEVICE void stand_in_spend(kc_u64 ticks);

extern "C" KC_DETAIL_ENTRY void stages(void*) {
  KC_KERNEL("stages");
  for (int turn = 0; turn < 3; turn++) {
    KC_ZONE("turn");
    stand_in_spend(100);
    KC_ZONE_ANY("loose");
    stand_in_spend(200);
  }
}

int main() {
  KC_SESSION();
  stand_in_set_clock(0xfffffff);
  void* unused = nullptr;
  void* arguments[] = {&unused};
  for (int launch = 0; launch < 2; launch++) {
    if (hipLaunchKernel(reinterpret_cast<void*>(stages), 1, 1, arguments, 0, nullptr) != hipSuccess) return 1;
    KC_LAUNCH();
  }
  // An error of the program's must outlast the macro.
  (void)hipSetDevice(1);
  KC_LAUNCH();
  if (hipGetLastError() == hipSuccess) return 2;
  std::printf("error %d\n", hipGetLastError());
}
