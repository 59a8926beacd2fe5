// Another file of a program, which learns the rate from the session in the first.

#include <kclock/kclock.h>

double seconds_elsewhere(void) {
  double seconds = 0;
#ifdef _OPENMP
#pragma omp target map(from : seconds)
#endif
  seconds = kc_wtime();
  return seconds;
}
