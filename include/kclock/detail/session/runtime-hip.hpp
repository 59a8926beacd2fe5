// HIP's runtime. Its functions are found by name, so that this header may come before HIP's, or without them.

#ifndef KCLOCK_DETAIL_SESSION_RUNTIME_HIP_HPP
#define KCLOCK_DETAIL_SESSION_RUNTIME_HIP_HPP

#include "../rate/amd.h"

namespace kc_detail {
namespace {

template <typename... Parameters>
class HipFunction {
 public:
  explicit HipFunction(const char* name) { kc_detail_bind_hip(&address_, name); }
  bool operator()(Parameters... arguments) const { return address_ && address_(arguments...) == 0; }

 private:
  int (*address_)(Parameters...) = nullptr;
};

// While it lives, failures are ours, and do not reach the program's `hipGetLastError`.
class Runtime {
 public:
  using Size = decltype(sizeof 0);

  Runtime() : was_clean_(hip().peek_at_error()) {}
  ~Runtime() {
    if (was_clean_) hip().take_error();
  }

  // Before HIP 7, any call that succeeds erases an error that the program has yet to ask for.
  bool would_lose_error() const { return !was_clean_ && hip().version < 70000000; }

  static const char* api() { return "hip"; }
  static kc_u64 hertz(int device) { return kc_detail_hip_hertz(device); }
  static bool needs_telling(kc_u64) { return true; }

  static bool get_device(int* device) { return hip().get_device(device); }
  static bool set_device(int device) { return hip().set_device(device); }
  static bool get_name(char* name, int size, int device) { return hip().get_name(name, size, device); }
  static bool allocate(void** memory, Size bytes) { return hip().allocate(memory, bytes); }
  static bool release(void* memory) { return hip().release(memory); }

  static bool clear(void* memory, Size bytes) { return hip().fill(memory, 0, bytes); }
  static bool read(void* to, const void* from, Size bytes) { return hip().copy(to, from, bytes, to_host); }
  static bool write(void* to, const void* from, Size bytes) { return hip().copy(to, from, bytes, to_device); }

  // Waiting would spoil a capture. Asking about the null stream fails during one, and leaves it whole.
  static bool may_wait() {
    int status = 0;
    return hip().is_capturing(nullptr, &status);
  }

  // HIP cannot say whether a non-blocking stream is being captured.
  static bool is_capturing(int) { return false; }

  static bool wait() { return hip().wait(); }

  static bool set_symbol(const void* symbol, kc_u64 value) {
    return hip().copy_to_symbol(symbol, &value, sizeof value, 0, to_device);
  }

  static bool launch(const void* kernel, void** arguments) {
    const Extent one = {1, 1, 1};
    return hip().launch(kernel, one, one, arguments, 0, nullptr);
  }

 private:
  struct Extent {
    kc_u32 x, y, z;
  };
  enum Direction { to_device = 1, to_host = 2 };

  struct Functions {
    HipFunction<> peek_at_error{"hipPeekAtLastError"}, take_error{"hipGetLastError"};
    HipFunction<> wait{"hipDeviceSynchronize"};
    HipFunction<int*> get_device{"hipGetDevice"};
    HipFunction<int> set_device{"hipSetDevice"};
    HipFunction<char*, int, int> get_name{"hipDeviceGetName"};
    HipFunction<void**, Size> allocate{"hipMalloc"};
    HipFunction<void*> release{"hipFree"};
    HipFunction<void*, int, Size> fill{"hipMemset"};
    HipFunction<void*, const void*, Size, Direction> copy{"hipMemcpy"};
    HipFunction<const void*, const void*, Size, Size, Direction> copy_to_symbol{"hipMemcpyToSymbol"};
    HipFunction<void*, int*> is_capturing{"hipStreamIsCapturing"};
    HipFunction<const void*, Extent, Extent, void**, Size, void*> launch{"hipLaunchKernel"};
    int version = 0;

    Functions() { HipFunction<int*>("hipRuntimeGetVersion")(&version); }
  };

  // Found once, by `KC_SESSION`. A drain holds the library's lock, for which a `dlclose` in another thread
  // may be waiting, so it must not need the loader's.
  static const Functions& hip() {
    static const Functions found;
    return found;
  }

  bool was_clean_;
};

}  // namespace
}  // namespace kc_detail

#endif
