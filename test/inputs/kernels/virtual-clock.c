// The header on a clock that the arguments describe: `FIRST STEP PER_READ PER_SECOND BITS`. It starts at
// FIRST, gains PER_READ with each read and PER_SECOND with time, shows multiples of STEP, and keeps BITS
// bits. Time is virtual too: it passes by 50 ns whenever it is looked at.

#include <stdio.h>
#include <stdlib.h>

static unsigned long long first, step, per_read, per_second, bits, reads, now_ns = 1;

static unsigned long long virtual_clock(void) {
  const unsigned long long exact =
      first + per_read * reads++ + (unsigned __int128)now_ns * per_second / 1000000000;
  return exact / step * step & ~0ull >> (64 - bits);
}

int clock_gettime(int clock, long* time) {
  now_ns += 50;
  time[0] = now_ns / 1000000000;
  time[1] = now_ns % 1000000000;
  return clock != 1;
}

#define __builtin_ia32_rdtsc virtual_clock
#include <kclock/kclock.h>

int main(int count, char** words) {
  unsigned long long* const settings[] = {&first, &step, &per_read, &per_second, &bits};
  for (int index = 1; index < count; index++) *settings[index - 1] = strtoull(words[index], NULL, 10);
#ifdef KNOWN_HERTZ
  kc_detail_program_hertz = KNOWN_HERTZ;
#endif
  printf("hertz %f\n", kc_ticks_per_second(KC_HOST, 0));
  const double begin = kc_wtime();
  printf("between %.12g\n", kc_wtime() - begin);
  printf("tick %.12g\n", kc_wtick());
  const kc_hilo before = {0xffffffff, 0}, after = {0, 1}, ticks = kc_elapsed_hilo_device(before, after);
  printf("carry %u %u\n", ticks.x, ticks.y);
}
