// `KC_SESSION()` for HIP's current device, and for the host.
//
// Every file has its own copy of the rate on the device, so each enters it in a list as it is loaded, and the
// session fills them all. The kernel is a template, so that only a file with a session contains it.

#ifndef KCLOCK_DETAIL_SESSION_HIP_HPP
#define KCLOCK_DETAIL_SESSION_HIP_HPP

#include "measure.h"

namespace kc_detail {

// Modules are loaded and unloaded under the loader's lock, so the list needs none of its own.
struct __attribute__((visibility("default"))) HipModule {
  const void* hertz;
  HipModule* next;

  static HipModule*& first() {
    static HipModule* head = nullptr;
    return head;
  }

  explicit HipModule(const void* variable) : hertz(variable), next(first()) { first() = this; }

  ~HipModule() {
    HipModule** link = &first();
    while (*link && *link != this) link = &(*link)->next;
    if (*link) *link = next;
  }
};

static HipModule this_hip_module(&kc_detail_module_hertz);

// The runtime's functions, found by name so that this header may come before HIP's, or without them.
struct Hip {
  using Size = decltype(sizeof 0);
  struct Extent {
    kc_u32 x, y, z;
  };
  enum { host_to_device = 1, device_to_host = 2 };

  int (*get_device)(int* device);
  int (*allocate)(void** memory, Size bytes);
  int (*release)(void* memory);
  int (*copy)(void* to, const void* from, Size bytes, int kind);
  int (*copy_to_symbol)(const void* symbol, const void* from, Size bytes, Size offset, int kind);
  int (*launch)(const void* kernel, Extent grid, Extent group, void** arguments, Size shared, void* stream);

  bool bind() {
    return kc_detail_bind_hip(&get_device, "hipGetDevice") && kc_detail_bind_hip(&allocate, "hipMalloc") &&
           kc_detail_bind_hip(&release, "hipFree") && kc_detail_bind_hip(&copy, "hipMemcpy") &&
           kc_detail_bind_hip(&copy_to_symbol, "hipMemcpyToSymbol") &&
           kc_detail_bind_hip(&launch, "hipLaunchKernel");
  }
};

template <typename Sample>
static __attribute__((global)) void sample_kernel(Sample* sample) {
  *sample = kc_detail_take_sample();
}

template <typename Sample>
static Sample sample_hip(const Hip& hip) {
  Sample sample = {};
  void* memory = nullptr;
  if (hip.allocate(&memory, sizeof sample) != 0) return sample;
  void* arguments[] = {&memory};
  const void* kernel = reinterpret_cast<const void*>(&sample_kernel<Sample>);
  const bool is_taken = hip.launch(kernel, {1, 1, 1}, {1, 1, 1}, arguments, 0, nullptr) == 0 &&
                        hip.copy(&sample, memory, sizeof sample, Hip::device_to_host) == 0;
  hip.release(memory);
  return is_taken ? sample : Sample{};
}

template <typename Sample = kc_detail_sample>
static void start_hip() {
  kc_detail_start_host();
  Hip hip;
  int device = 0;
  if (!hip.bind() || hip.get_device(&device) != 0) return;
  const kc_detail_hip_errors errors = kc_detail_hip_begin();
  kc_u64 hertz = kc_detail_hip_hertz(device);
  if (hertz == 0) {
    kc_detail_search search = kc_detail_search_begin();
    while (kc_detail_search_see(&search, sample_hip<Sample>(hip))) continue;
    hertz = search.hertz;
  }
  for (const HipModule* module = HipModule::first(); module; module = module->next) {
    hip.copy_to_symbol(module->hertz, &hertz, sizeof hertz, 0, Hip::host_to_device);
  }
  kc_detail_hip_end(errors);
}

}  // namespace kc_detail

#define KC_SESSION() kc_detail::start_hip()

#endif
