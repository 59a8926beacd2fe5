// `KC_SESSION(queue)`, `KC_LAUNCH(queue)` and `kc_ticks_per_second(queue)`. They are templates, so that only
// a file that uses them contains their kernels.

#ifndef KCLOCK_DETAIL_SESSION_SYCL_QUEUE_HPP
#define KCLOCK_DETAIL_SESSION_SYCL_QUEUE_HPP

#include "../clock/sycl-scopes.hpp"
#include "attach.h"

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

template <typename Queue, typename Work>
auto result_of(Queue& queue, Work work) {
  decltype(work()) result = {};
  {
    sycl::buffer<decltype(result)> buffer(&result, 1);
    queue.submit([&](sycl::handler& handler) {
      sycl::accessor access(buffer, handler, sycl::write_only, sycl::no_init);
      run_once(handler, [=] { access[0] = work(); });
    });
  }
  return result;
}

template <typename Queue, typename Work>
void run_and_wait(Queue& queue, Work work) {
  queue.submit([&](sycl::handler& handler) { run_once(handler, work); }).wait();
}

template <typename Queue>
kc_u64 sycl_hertz(Queue queue) {
  if (!(scopes_of(queue.get_device()) & device_scope)) return 0;
  kc_detail_search search = kc_detail_search_begin();
  while (kc_detail_search_see(&search, result_of(queue, [] { return kc_detail_take_sample(); }))) continue;
  return search.hertz;
}

template <typename Queue>
struct Queues {
  Queue users, own;
};

template <typename Queue>
kc_u64 serve_sycl(const kc_detail_device* device, int task, kc_u64 to, kc_u64 from, kc_u64 bytes) try {
  auto& [users, own] = *static_cast<Queues<Queue>*>(device->state);
  if (task == kc_detail_task_allocate)
    return reinterpret_cast<kc_u64>(sycl::aligned_alloc_device(256, bytes, own));
  if (task == kc_detail_task_wait) {
    users.wait();
  } else if (task == kc_detail_task_clear) {
    own.memset(reinterpret_cast<void*>(to), 0, bytes).wait();
  } else if (task == kc_detail_task_fetch_text) {
    run_and_wait(own, [=] { kc_detail_fetch_text(to, from); });
  } else {
    own.memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes).wait();
  }
  return 1;
} catch (const sycl::exception&) {
  return 0;
}

inline bool has_layer([[maybe_unused]] const sycl::device& device) {
#ifdef KC_DETAIL_ADAPTIVECPP
  return false;
#else
  return device.get_backend() == sycl::backend::opencl;
#endif
}

// The queues are never destroyed: the last drain comes as the program exits.
template <typename Queue>
void attach_sycl(const Queue& users, Queue& own, kc_u64 hertz) try {
  const sycl::device target = own.get_device();
  if (!kc_detail_is_recording()) return;
  kc_detail_survey survey = {};
  if (scopes_of(target) != 0) survey = result_of(own, [] { return kc_detail_take_survey(); });
  if (survey.words[kc_detail_survey_recorder] != 0) return;
  // Kernels without the recorder are for kclock's OpenCL layer. Elsewhere kclock is told, and says what to
  // do.
  if (survey.words[kc_detail_survey_cycle_bits] == 0 && has_layer(target)) return;
  if (!(scopes_of(target) & device_scope)) survey.words[kc_detail_survey_steady_bits] = 0;
  survey.words[kc_detail_survey_is_cpu] = target.is_cpu();
  const std::string name = target.template get_info<sycl::info::device::name>();
  auto* queues = new Queues<Queue>{users, own};
  const kc_detail_device device = {
      "sycl", name.c_str(), reinterpret_cast<kc_u64>(queues), hertz, survey, serve_sycl<Queue>, queues};
  const kc_u64 buffer = kc_detail_open_device(&device);
  run_and_wait(own, [=] { kc_detail_keep_buffer(buffer); });
} catch (const sycl::exception&) {
  // The program goes on unrecorded.
}

template <typename Queue>
void start_sycl(const Queue& users) {
  kc_detail_start_host();
  Queue own = side_queue(users);
  const kc_u64 hertz = sycl_hertz(own);
  if (hertz != 0) run_and_wait(own, [=] { kc_detail_keep_hertz(hertz); });
#ifndef KC_DISABLE
  attach_sycl(users, own, hertz);
#endif
}

template <typename... Queue>
void end_sycl_launch(Queue... queue) {
  if (kc_detail_is_recording()) (queue.wait(), ...);
  kc_detail_end_launch();
}

}  // namespace kc_detail

// The rate of `kc_clock_device` on the queue's device, or NaN. It needs no session.
template <typename Queue>
double kc_ticks_per_second(const Queue& queue) {
  return kc_detail_rate(kc_detail::sycl_hertz(kc_detail::side_queue(queue)));
}

#define KC_SESSION(users_queue) kc_detail::start_sycl<sycl::queue>(users_queue)
#define KC_LAUNCH(...) kc_detail::end_sycl_launch(__VA_ARGS__)

#endif
