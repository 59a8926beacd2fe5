// The kernels that src/clocks/measure.ts works from, and the trial of a clock. They follow clocks.cl and
// place.cl. kclock defines KCLOCK_EACH_SCOPE(take) and KCLOCK_READS, the reads in a sample.

// A sample is the first and the last of a run of reads. Drivers delete a read whose result is unused.
#define TAKE(read)                                                                             \
  {                                                                                            \
    const ulong first = read();                                                                \
    _Pragma("unroll") for (int index = 2; index < KCLOCK_READS; index++) sink ^= (uint)read(); \
    const ulong last = read();                                                                 \
    *samples++ = first;                                                                        \
    *samples++ = last;                                                                         \
  }

kernel void calibrate(global ulong* samples, uint count, uint padding) {
  uint sink = 0;
  for (uint sample = 0; sample < count; sample++) {
    KCLOCK_EACH_SCOPE(TAKE)
    for (uint spin = 0; spin < sample % 16 + padding; spin++) sink = sink * sink + spin;
  }
  *samples = sink + kclock_unit();
}
