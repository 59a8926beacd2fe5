// For LD_PRELOAD. It gives lavapipe's shaders a clock whose 32 bits wrap after a few readings.

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

// A shader is compiled into memory, so its code belongs to no library.
static bool isCalledByShader() {
  void* callers[8];
  return std::any_of(callers, callers + backtrace(callers, 8), [](void* caller) {
    Dl_info library;
    return !dladdr(caller, &library);
  });
}

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  constexpr long stepNs = 100, secondNs = 1'000'000'000;
  static std::atomic<long> nextNs = (1L << 32) - 50 * stepNs;
  if (!isCalledByShader()) return syscall(SYS_clock_gettime, clock, time);
  const long ns = nextNs += stepNs;
  *time = {ns / secondNs, ns % secondNs};
  return 0;
}
