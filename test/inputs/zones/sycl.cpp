// Zones in SYCL kernels of each shape, and one kernel without any, which is the OpenCL layer's to record.

#include <cstdio>
#include <numeric>
#include <sycl/sycl.hpp>

#include "ratio.h"

class Unmarked;

int main() {
  constexpr size_t count = 2 * 3 * 4 * 32;
  sycl::queue queue{sycl::property::queue::in_order()};
  kc_u64* states = sycl::malloc_shared<kc_u64>(count, queue);
  std::iota(states, states + count, 0);
  const auto early = [=] {
    KC_KERNEL("early");
    KC_ZONE("step");
    states[0]++;
  };
  queue.single_task(early).wait();
  KC_SESSION(queue);
  queue.single_task(early);

  queue.parallel_for(count, [=](sycl::id<1> index) {
    KC_KERNEL("ratio");
    states[index] = stages(kc_context, states[index], 20000);
  });
  KC_LAUNCH(queue);

  const sycl::nd_range<3> grid({2 * 2, 3 * 2, 4 * 8}, {2, 2, 8});
  for (int launch = 0; launch < 2; launch++) {
    queue.parallel_for(grid, [=](sycl::nd_item<3> item) [[sycl::reqd_sub_group_size(8)]] {
      KC_KERNEL("lanes");
      kc_u64& state = states[item.get_global_linear_id()];
      {
        KC_ZONE("barrier");
        sycl::group_barrier(item.get_group());
      }
      if (item.get_local_id(2) == 5) {
        KC_ZONE_ANY("fifth");
        state += 3;
      }
      if (item.get_local_id(2) % 2 == 0) {
        KC_ZONE("cheap");
        state = churn(state, 2);
      } else {
        KC_ZONE("dear");
        state = churn(state, 200);
      }
      KC_ZONE("rest");
      if (item.get_local_id(2) < 2 || item.get_local_id(2) == 7) return;
      for (int turn = 0; turn < 20; turn++) {
        KC_ZONE_WITH("late", turn);
        state = churn(state, 10);
      }
    });
  }
  queue.parallel_for<Unmarked>(count, [=](sycl::id<1> index) { states[index] /= 3; }).wait();
  std::printf("%llu\n", std::accumulate(states, states + count, kc_u64(0)));
}
