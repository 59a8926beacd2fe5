// Reads clocks as the `clock.hpp` of DPC++ does. The scope is a parameter until the optimiser has run.

#include <sycl/sycl.hpp>

extern SYCL_EXTERNAL uint64_t __spirv_ReadClockKHR(int scope);

static uint64_t read_clock(int scope) {
  return __spirv_ReadClockKHR(scope);
}

class readings;

void submit(sycl::queue& queue, volatile uint64_t* out) {
  queue.single_task<readings>([=] {
    out[0] = read_clock(1);
    out[1] = read_clock(2);
    out[2] = read_clock(3);
  });
}
