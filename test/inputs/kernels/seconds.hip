// `seconds TICKS` prints how many seconds that many ticks are in device code. It is compiled once for each
// value of PART: with the session, with a kernel elsewhere, and with no use for the clock.

#include <kclock/kclock.h>
// The header must not need HIP's to come first.
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

extern "C" void stand_in_set_clock(unsigned long long ticks);
double secondsElsewhere(kc_u64 ticks);

#if PART < 2

template <int Part>
__attribute__((global)) void read_time(double* seconds) {
  *seconds = kc_wtime();
}

static double secondsOf(kc_u64 ticks) {
  double times[2];
  for (int index = 0; index < 2; index++) {
    stand_in_set_clock(1000 + index * ticks);
    double* time = &times[index];
    void* arguments[] = {&time};
    if (hipLaunchKernel((const void*)read_time<PART>, dim3(1), dim3(1), arguments, 0, nullptr) != hipSuccess)
      exit(1);
  }
  return times[1] - times[0];
}

#endif

#if PART == 0

int main(int, char** words) {
  KC_SESSION();
  printf("error %d\n", hipGetLastError());
  const kc_u64 ticks = strtoull(words[1], nullptr, 10);
  printf("seconds %.12f %.12f\n", secondsOf(ticks), secondsElsewhere(ticks));
}

#elif PART == 1

double secondsElsewhere(kc_u64 ticks) {
  return secondsOf(ticks);
}

#endif
