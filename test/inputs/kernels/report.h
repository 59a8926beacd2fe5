// The host's side of the tests that really run. It prints lines of `name value...`.

#include <stdio.h>
#include <time.h>

#include "watch.h"

static inline void print_words(const char* name, const kc_u64* words, int count) {
  printf("%s", name);
  for (int index = 0; index < count; index++) printf(" %llu", words[index]);
  printf("\n");
}

static inline double host_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// `agreement`: a pause by the device's seconds, then the least and the most that it can be by the host's.
static inline void print_agreement(double (*device_seconds)(void)) {
  const struct timespec pause = {0, 400000000};
  device_seconds();
  const double before_first = host_seconds(), first = device_seconds(), after_first = host_seconds();
  nanosleep(&pause, NULL);
  const double before_last = host_seconds(), last = device_seconds(), after_last = host_seconds();
  printf("agreement %.9f %.9f %.9f\n", last - first, before_last - after_first, after_last - before_first);
}
