// Reads every clock twice, in both forms, with work in between. `out` gets 12 readings and a count of steps.

#define CLOCK __attribute__((overloadable))

CLOCK ulong clock_read_sub_group(void);
CLOCK ulong clock_read_work_group(void);
CLOCK ulong clock_read_device(void);
CLOCK uint2 clock_read_hilo_sub_group(void);
CLOCK uint2 clock_read_hilo_work_group(void);
CLOCK uint2 clock_read_hilo_device(void);

static ulong joined(uint2 words) {
  return (ulong)words.y << 32 | words.x;
}

static void keep(volatile global ulong* out, int index, ulong reading, uint steps) {
  out[index] = reading;
  for (uint step = 0; step < steps; step++) out[12]++;
}

kernel void readings(volatile global ulong* out, uint steps) {
  keep(out, 0, clock_read_sub_group(), steps);
  keep(out, 1, clock_read_sub_group(), steps);
  keep(out, 2, clock_read_work_group(), steps);
  keep(out, 3, clock_read_work_group(), steps);
  keep(out, 4, clock_read_device(), steps);
  keep(out, 5, clock_read_device(), steps);
  keep(out, 6, joined(clock_read_hilo_sub_group()), steps);
  keep(out, 7, joined(clock_read_hilo_sub_group()), steps);
  keep(out, 8, joined(clock_read_hilo_work_group()), steps);
  keep(out, 9, joined(clock_read_hilo_work_group()), steps);
  keep(out, 10, joined(clock_read_hilo_device()), steps);
  keep(out, 11, joined(clock_read_hilo_device()), steps);
}
