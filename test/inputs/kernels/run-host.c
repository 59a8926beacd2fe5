// The header on the host, in C or C++.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <sched.h>

#include "report.h"

// In a library, which has no session of its own.
#ifdef __cplusplus
extern "C"
#endif
    double
    seconds_elsewhere(void);

static void print_units(void) {
  cpu_set_t allowed, one;
  sched_getaffinity(0, sizeof allowed, &allowed);
  printf("units");
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (!CPU_ISSET(core, &allowed)) continue;
    CPU_ZERO(&one);
    CPU_SET(core, &one);
    sched_setaffinity(0, sizeof one, &one);
    printf(" %d %u", core, kc_unit_id());
  }
  printf("\n");
}

int main(void) {
  kc_u64 readings[reading_count], ids[id_count];
  read_clocks(readings);
  print_words("readings", readings, reading_count);
  read_ids(ids);
  print_words("ids", ids, id_count);
  printf("early %f\n", kc_wtime());
  KC_SESSION();
  const double before = kc_wtime();
  KC_SESSION();
  printf("again %.9f\n", kc_wtime() - before);
  printf("tick %.12g\n", kc_wtick());
  print_agreement(seconds_elsewhere);
  print_units();
}
