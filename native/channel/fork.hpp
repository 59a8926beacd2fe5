// A forked child has the shim's memory but none of its threads, so a lock that one of those held stays held.
#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace kclock {

// Guards a few instructions on something that a child uses too. A fork waits for it, so the child finds it
// free and what it guards whole. There is one for the whole shim: never take it twice.
class ForkLock {
 public:
  // Whether this process is a fork of the one that loaded the shim.
  static bool hasForked() { return hasForked_.load(std::memory_order_relaxed); }

 private:
  static void afterForkInChild() {
    hasForked_ = true;
    mutex_.unlock();
  }

  inline static std::mutex mutex_;
  inline static std::atomic<bool> hasForked_{false};
  inline static const int registration_ =
      pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); }, afterForkInChild);

  const std::lock_guard<std::mutex> lock_{mutex_};
};

}  // namespace kclock
