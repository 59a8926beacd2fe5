// `KC_SESSION()` for the current device of CUDA or HIP, and for the host.
//
// Every file's device code is a module with its own variables, so each file enters itself in a list as it is
// loaded, and the session visits them all. The kernels are templates, so that only a file with a session has
// them.

#ifndef KCLOCK_DETAIL_SESSION_GPU_HPP
#define KCLOCK_DETAIL_SESSION_GPU_HPP

#include "attach.h"

#ifdef KC_DETAIL_HIP
#include "runtime-hip.hpp"
#else
#include "runtime-cuda.hpp"
#endif

namespace kc_detail {

// Modules are loaded and unloaded under the loader's lock, so the list needs none of its own.
struct __attribute__((visibility("default"))) Module {
  void (*start)(kc_u64 hertz, kc_u64 buffer);
  Module* next;

  static Module*& first() {
    static Module* head = nullptr;
    return head;
  }

  explicit Module(decltype(start) function) : start(function), next(first()) { first() = this; }
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  ~Module() {
    Module** pointer = &first();
    while (*pointer && *pointer != this) pointer = &(*pointer)->next;
    if (*pointer) *pointer = next;
  }
};

static void start_module(kc_u64 hertz, kc_u64 buffer) {
  const Runtime runtime;
  (void)buffer;
  if (Runtime::needs_telling(hertz)) Runtime::set_symbol(&kc_detail_module_hertz, hertz);
#ifndef KC_DISABLE
  if (buffer != 0 && Runtime::set_symbol(&kc_detail_recorder_module, buffer)) kc_detail_drain_at_unload(1);
#endif
}

static Module this_module(start_module);

template <typename Sample>
static KC_DETAIL_ENTRY void sample_kernel(Sample* sample) {
  *sample = kc_detail_take_sample();
}

template <typename Survey>
static KC_DETAIL_ENTRY void survey_kernel(Survey* survey) {
  *survey = kc_detail_take_survey();
}

template <typename Address>
static KC_DETAIL_ENTRY void text_kernel(Address to, Address from) {
  kc_detail_fetch_text(to, from);
}

// All zeros if the kernel does not run.
template <typename Result>
static Result result_of(void (*kernel)(Result*)) {
  Result result = {};
  void* memory = nullptr;
  if (!Runtime::allocate(&memory, sizeof result)) return result;
  void* arguments[] = {&memory};
  const bool is_taken = Runtime::launch(reinterpret_cast<const void*>(kernel), arguments) &&
                        Runtime::read(&result, memory, sizeof result);
  Runtime::release(memory);
  return is_taken ? result : Result{};
}

template <typename Address>
static kc_u64 serve_current(int task, Address to, Address from, kc_u64 bytes) {
  void *target = reinterpret_cast<void*>(to), *source = reinterpret_cast<void*>(from);
  void* arguments[] = {&to, &from};
  switch (task) {
    case kc_detail_task_allocate:
      return Runtime::allocate(&target, bytes) ? reinterpret_cast<kc_u64>(target) : 0;
    case kc_detail_task_wait:
      return Runtime::may_wait() && Runtime::wait();
    case kc_detail_task_read:
      return Runtime::read(target, source, bytes);
    case kc_detail_task_write:
      return Runtime::write(target, source, bytes);
    case kc_detail_task_clear:
      return Runtime::clear(target, bytes);
    default:
      return Runtime::launch(reinterpret_cast<const void*>(&text_kernel<Address>), arguments);
  }
}

template <typename Address>
static kc_u64 serve_gpu(const kc_detail_device* device, int task, Address to, Address from, kc_u64 bytes) {
  const Runtime runtime;
  const int ours = static_cast<int>(device->number);
  const bool may_decline = task == kc_detail_task_wait && to;
  if (may_decline && (runtime.would_lose_error() || Runtime::is_capturing(ours))) return 0;
  int current = 0;
  if (!Runtime::get_device(&current) || (current != ours && !Runtime::set_device(ours))) return 0;
  const kc_u64 result = serve_current(task, to, from, bytes);
  if (current != ours) Runtime::set_device(current);
  return result;
}

template <typename Survey>
static kc_u64 open_gpu(int number, kc_u64 hertz) {
  char name[256] = "";
  Runtime::get_name(name, sizeof name, number);
  const Survey survey = result_of(survey_kernel<Survey>);
  const kc_detail_device device = {
      Runtime::api(), name, kc_u64(number), hertz, survey, serve_gpu<decltype(+survey.words[0])>, nullptr};
  return kc_detail_open_device(&device);
}

template <typename Sample>
static kc_u64 measure_gpu() {
  kc_detail_search search = kc_detail_search_begin();
  Sample sample;
  do {
    sample = result_of(sample_kernel<Sample>);
    // Code that was compiled for other GPUs takes their rate for granted.
    if (sample.hertz == KC_DETAIL_GLOBALTIMER_HERTZ) sample.hertz = 0;
  } while (kc_detail_search_see(&search, sample));
  return search.hertz;
}

template <typename Sample = kc_detail_sample, typename Survey = kc_detail_survey>
static void start_gpu() {
  kc_detail_start_host();
#if defined(KC_DETAIL_CUDA) && !KC_DETAIL_MAY_MEET_SLOW_TEGRA
  // The device's code knows its rate.
  if (!kc_detail_is_recording()) return;
#endif
  const Runtime runtime;
  int device = 0;
  if (!Runtime::get_device(&device) || Runtime::is_capturing(device) || !Runtime::may_wait()) return;
  kc_u64 hertz = Runtime::hertz(device), buffer = 0;
  if (hertz == 0) hertz = measure_gpu<Sample>();
#ifndef KC_DISABLE
  if (kc_detail_is_recording()) buffer = open_gpu<Survey>(device, hertz);
#endif
  for (const Module* module = Module::first(); module; module = module->next) module->start(hertz, buffer);
  // A copy to a symbol may return before it has arrived.
  if (buffer != 0) Runtime::wait();
}

}  // namespace kc_detail

#define KC_SESSION() kc_detail::start_gpu()

#endif
