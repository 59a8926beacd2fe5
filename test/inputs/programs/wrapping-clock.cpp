// For LD_PRELOAD. It gives lavapipe's shaders a clock whose 32 bits wrap after a few readings.

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <string_view>

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  constexpr long stepNs = 100, secondNs = 1'000'000'000;
  static std::atomic<long> nextNs = (1L << 32) - 50 * stepNs;
  char thread[16] = "";
  prctl(PR_GET_NAME, thread);
  if (std::string_view(thread).find("llvmpipe") != 0) return syscall(SYS_clock_gettime, clock, time);
  const long ns = nextNs += stepNs;
  *time = {ns / secondNs, ns % secondNs};
  return 0;
}
