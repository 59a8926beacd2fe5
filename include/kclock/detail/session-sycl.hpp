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

template <typename Queue>
kc_detail_sample sample_sycl(void* queue) {
  kc_detail_sample sample = {};
  {
    sycl::buffer<kc_detail_sample> buffer(&sample, 1);
    static_cast<Queue*>(queue)->submit([&](sycl::handler& handler) {
      sycl::accessor result(buffer, handler, sycl::write_only, sycl::no_init);
      handler.single_task([=] { result[0] = kc_detail_take_sample(); });
    });
  }
  return sample;
}

template <typename Queue>
kc_u64 sycl_hertz(Queue queue) {
  return scopes_of(queue.get_device()) & device_scope ? kc_detail_find_hertz(sample_sycl<Queue>, &queue) : 0;
}

KC_DETAIL_FUNCTION void keep_hertz([[maybe_unused]] kc_u64 hertz) {
#ifdef KC_DETAIL_SESSION_HERTZ
  if (KC_DETAIL_SESSION_HERTZ == 0) KC_DETAIL_SESSION_HERTZ = hertz;
#endif
}

template <typename Queue>
void start_sycl(const Queue& users) {
  kc_detail_start_host();
  Queue queue = side_queue(users);
  const kc_u64 hertz = sycl_hertz(queue);
  if (hertz != 0) queue.single_task([=] { keep_hertz(hertz); }).wait();
}

}  // namespace kc_detail

// The rate of `kc_clock_device` on the queue's device, or NaN. It needs no session.
template <typename Queue>
double kc_ticks_per_second(const Queue& queue) {
  return kc_detail_rate(kc_detail::sycl_hertz(kc_detail::side_queue(queue)));
}

#define KC_SESSION(users_queue) kc_detail::start_sycl<sycl::queue>(users_queue)

#endif
