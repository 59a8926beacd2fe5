// Opens sessions as `KC_SESSION(queue)` does on two SYCL devices that no package has: Level Zero's, whose
// kernels have only markers, and DPC++'s native CPU, whose kernels are host code.

#include <kclock/kclock.h>

int main(void) {
  kc_detail_keep_host_hertz();
  const kc_detail_device level_zero = {"sycl", "Arc", 1, 0, {{0}}, 0, 0};
  const kc_detail_device native = {"sycl", "Native", 2, kc_detail_program_hertz, kc_detail_take_survey(),
                                   0,      0};
  kc_detail_open_device(&level_zero);
  kc_detail_recorder_program = kc_detail_open_device(&native);
  for (int row = 0; row < 3; row++) {
    KC_KERNEL_AT("rows", 10 * row);
  }
  KC_LAUNCH();
}
