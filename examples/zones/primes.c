// Host threads: a sieve of Eratosthenes in segments, which the threads take from a counter.
//
//   cc -O2 -pthread $(kclock flags) primes.c -o primes && kclock record -- ./primes

#include <kclock/kclock.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { threads = 4, segments = 128, length = 1 << 16 };

static int next_segment, primes;

static void strike(KC_CONTEXT, char* is_composite, int first) {
  KC_ZONE("strike");
  for (int factor = 2; factor * factor < first + length; factor++) {
    const int multiple = (first + factor - 1) / factor;
    for (int number = factor * (multiple > factor ? multiple : factor); number < first + length;
         number += factor) {
      is_composite[number - first] = 1;
    }
  }
}

static void sieve(int segment) {
  KC_KERNEL_AT("sieve", segment);
  char is_composite[length];
  KC_BEGIN("clear");
  memset(is_composite, 0, length);
  KC_END("clear");
  strike(kc_context, is_composite, segment * length);

  KC_ZONE("count");
  int found = 0;
  for (int at = segment == 0 ? 2 : 0; at < length; at++) found += !is_composite[at];
  __atomic_fetch_add(&primes, found, __ATOMIC_RELAXED);
}

static void* work(void* unused) {
  for (int segment; (segment = __atomic_fetch_add(&next_segment, 1, __ATOMIC_RELAXED)) < segments;)
    sieve(segment);
  return unused;
}

int main(void) {
  KC_SESSION();
  pthread_t workers[threads];
  for (int worker = 0; worker < threads; worker++) pthread_create(&workers[worker], NULL, work, NULL);
  for (int worker = 0; worker < threads; worker++) pthread_join(workers[worker], NULL);
  KC_LAUNCH();
  printf("%d primes below %d\n", primes, segments * length);
  return 0;
}
