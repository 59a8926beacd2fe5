// `KC_SESSION(queue)` and `kc_ticks_per_second(queue)`. They are templates, so that only a file that uses
// them contains their kernels.

#ifndef KCLOCK_DETAIL_SESSION_SYCL_HPP
#define KCLOCK_DETAIL_SESSION_SYCL_HPP

#include "measure.h"
#include "sycl-scopes.hpp"

namespace kc_detail {

// A queue of our own on the same device and context, so that we never wait behind the program's work.
template <typename Queue>
Queue side_queue(const Queue& queue) {
  return Queue(queue.get_context(), queue.get_device());
}

// A driver without a clock, or without device globals, refuses a whole image that uses one. DPC++ puts
// kernels that demand different work-group sizes into different images, so an odd demand keeps ours from the
// program's.
#ifdef KC_DETAIL_ADAPTIVECPP
#define KC_DETAIL_OWN_IMAGE
#else
#define KC_DETAIL_OWN_IMAGE [[sycl::reqd_work_group_size(3)]]
#endif

template <typename Work>
void run_once(sycl::handler& handler, Work work) {
  handler.parallel_for(sycl::nd_range<1>(3, 3), [=](sycl::nd_item<1> item) KC_DETAIL_OWN_IMAGE {
    if (item.get_local_id(0) == 0) work();
  });
}

template <typename Queue>
kc_detail_sample sample_sycl(Queue& queue) {
  kc_detail_sample sample = {};
  {
    sycl::buffer<kc_detail_sample> buffer(&sample, 1);
    queue.submit([&](sycl::handler& handler) {
      sycl::accessor result(buffer, handler, sycl::write_only, sycl::no_init);
      run_once(handler, [=] { result[0] = kc_detail_take_sample(); });
    });
  }
  return sample;
}

template <typename Queue>
kc_u64 sycl_hertz(Queue queue) {
  if (!(scopes_of(queue.get_device()) & device_scope)) return 0;
  kc_detail_search search = kc_detail_search_begin();
  while (kc_detail_search_see(&search, sample_sycl(queue))) continue;
  return search.hertz;
}

template <typename Queue>
void start_sycl(const Queue& users) {
  kc_detail_start_host();
  Queue queue = side_queue(users);
  const kc_u64 hertz = sycl_hertz(queue);
  if (hertz == 0) return;
  queue.submit([&](sycl::handler& handler) { run_once(handler, [=] { kc_detail_keep_hertz(hertz); }); })
      .wait();
}

}  // namespace kc_detail

// The rate of `kc_clock_device` on the queue's device, or NaN. It needs no session.
template <typename Queue>
double kc_ticks_per_second(const Queue& queue) {
  return kc_detail_rate(kc_detail::sycl_hertz(kc_detail::side_queue(queue)));
}

#define KC_SESSION(users_queue) kc_detail::start_sycl<sycl::queue>(users_queue)

#endif
