// HIP's runtime. Its functions are found by name, so that this header may come before HIP's, or without them.

#ifndef KCLOCK_DETAIL_RUNTIME_HIP_HPP
#define KCLOCK_DETAIL_RUNTIME_HIP_HPP

#include "amd-rate.h"

namespace kc_detail {
namespace {

// While it lives, failures are ours, and do not reach the program's `hipGetLastError`.
class Runtime {
 public:
  using Size = decltype(sizeof 0);

  Runtime() : errors_(kc_detail_hip_begin()) {}
  ~Runtime() { kc_detail_hip_end(errors_); }

  static const char* api() { return "hip"; }
  static kc_u64 hertz(int device) { return kc_detail_hip_hertz(device); }

  static bool get_device(int* device) { return call("hipGetDevice", device); }
  static bool set_device(int device) { return call("hipSetDevice", device); }
  static bool get_name(char* name, int size, int device) {
    return call("hipDeviceGetName", name, size, device);
  }
  static bool allocate(void** memory, Size bytes) { return call("hipMalloc", memory, bytes); }
  static bool release(void* memory) { return call("hipFree", memory); }

  static bool clear(void* memory, Size bytes) { return call("hipMemset", memory, 0, bytes); }
  static bool read(void* to, const void* from, Size bytes) {
    return call("hipMemcpy", to, from, bytes, to_host);
  }
  static bool write(void* to, const void* from, Size bytes) {
    return call("hipMemcpy", to, from, bytes, to_device);
  }

  // Waiting would spoil a capture. Asking about the null stream fails during one, and leaves it whole.
  static bool wait() {
    int status = 0;
    return call("hipStreamIsCapturing", static_cast<void*>(nullptr), &status) && call("hipDeviceSynchronize");
  }

  static bool set_symbol(const void* symbol, kc_u64 value) {
    return call("hipMemcpyToSymbol", symbol, &value, sizeof value, Size(0), to_device);
  }

  static bool launch(const void* kernel, void** arguments) {
    const Extent one = {1, 1, 1};
    return call("hipLaunchKernel", kernel, one, one, arguments, Size(0), static_cast<void*>(nullptr));
  }

 private:
  struct Extent {
    kc_u32 x, y, z;
  };
  enum Direction { to_device = 1, to_host = 2 };

  template <typename... Arguments>
  static bool call(const char* name, Arguments... arguments) {
    int (*function)(Arguments...);
    return kc_detail_bind_hip(&function, name) && function(arguments...) == 0;
  }

  kc_detail_hip_errors errors_;
};

}  // namespace
}  // namespace kc_detail

#endif
