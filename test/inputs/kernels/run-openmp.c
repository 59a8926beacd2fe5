// The header in target regions.

#include <kclock/omp.h>

#include "report.h"

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

double seconds_elsewhere(void);

int main(void) {
  enum { teams = 2, threads = 3 };
  kc_u64 readings[reading_count], ids[teams * threads * id_count] = {0};
  double early, tick, own;
  int is_host;
#pragma omp target map(from : readings, early, is_host)
  {
    read_clocks(readings);
    early = kc_wtime();
    is_host = omp_is_initial_device();
  }
  printf("devices %d\nearly %f\n", omp_get_num_devices(), early);
  printf("is_host %d\n", is_host);
  print_words("readings", readings, reading_count);
#pragma omp target teams num_teams(teams) thread_limit(threads) map(tofrom : ids)
#pragma omp parallel num_threads(threads)
  read_ids(ids);
  print_words("ids", ids, teams * threads * id_count);
  printf("hertz %f %f\n", kc_ticks_per_second(KC_OPENMP, omp_get_default_device()),
         kc_ticks_per_second(KC_OPENMP, 99));

  KC_SESSION();
#pragma omp target map(from : tick, own)
  {
    tick = kc_wtick();
    own = omp_get_wtime();
  }
  printf("tick %.12g\nown %f\n", tick, omp_get_wtime() - own);
  print_agreement(seconds_elsewhere);
}
