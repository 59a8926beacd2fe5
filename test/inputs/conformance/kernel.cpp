#include <kclock/kclock.h>

#include <sycl/sycl.hpp>

static void spend() {
  for (volatile int turn = 0; turn < 20;) turn = turn + 1;
}

#define HELPER static
#include "cases.h"

int main(int count, char**) {
  sycl::queue queue;
#ifdef RECORDS_ITSELF
  KC_SESSION(queue);
#endif
  queue.parallel_for<class cases>(sycl::nd_range<1>(LANES, LANES), [zero = count - 1](sycl::nd_item<1> item) {
#ifdef RECORDS_ITSELF
    KC_KERNEL("cases");
#endif
    run(PASSED, item.get_local_id(0), zero);
  });
  queue.wait();
}
