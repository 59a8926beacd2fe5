#include <kclock/kclock.h>

#include <sycl/sycl.hpp>

[[gnu::noinline]] static void meet() {
  sycl::group_barrier(sycl::ext::oneapi::this_work_item::get_work_group<1>());
}

int main() {
  sycl::queue queue;
  KC_SESSION(queue);
  queue.parallel_for(sycl::nd_range<1>(1, 1), [](sycl::nd_item<1>) {
#include "body.h"
  });
  queue.wait();
}
