#include <hip/hip_runtime_api.h>
#include <kclock/kclock.h>

extern "C" void stand_in_set_clock(kc_u64 ticks);
extern "C" __attribute__((visibility("default"))) KC_DETAIL_DEVICE void stand_in_spend(kc_u64 ticks);

#define HELPER static KC_DETAIL_DEVICE
#define RECORDS_ITSELF
#define spend() stand_in_spend(100)
#include "cases.h"

extern "C" KC_DETAIL_ENTRY void cases(void* nothing) {
  KC_KERNEL("cases");
  run(PASSED, 0, nothing != nullptr);
}

int main() {
  KC_SESSION();
  stand_in_set_clock(0xfffff000);
  void* nothing = nullptr;
  void* arguments[] = {&nothing};
  return hipLaunchKernel(reinterpret_cast<void*>(cases), 1, 1, arguments, 0, nullptr) != hipSuccess;
}
