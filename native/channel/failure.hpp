// The only exception in a shim is a lack of memory. It must not reach the C code that called the shim.
#pragma once

#include <atomic>
#include <mutex>
#include <new>

namespace kclock {

// False if `work` was cut short for want of memory.
template <typename Work>
bool hadMemoryFor(Work&& work) {
  try {
    work();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

// In place of std::call_once. That goes through the C library, whose unwinder is not the shim's own, so an
// exception on the way aborts the process.
class Once {
 public:
  template <typename Work>
  void operator()(Work&& work) {
    if (isDone_) return;
    std::lock_guard lock(mutex_);
    if (!isDone_) work();
    isDone_ = true;
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> isDone_{false};
};

}  // namespace kclock
