// Kernels whose twins the tests run. Each takes a buffer with a word for every work-item, and a number.

#define APART __attribute__((noinline))

size_t place(void) {
  return get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2));
}

APART uint churn(uint value, uint turns) {
  for (uint turn = 0; turn < turns; turn++) value = value * 1664525u + (value >> 7) + 1;
  return value;
}

APART uint twice(uint value, uint turns) {
  return churn(churn(value, turns), turns);
}

kernel void ratio(global ulong* values, uint turns) {
  global volatile ulong* own = values + place();
  *own = churn(place(), turns + *own);
  *own = churn(*own, 2 * turns);
  *own = churn(*own, 4 * turns);
}

kernel void nested(global ulong* values, uint turns) {
  uint value = churn(place(), turns);
  for (uint turn = 0; turn <= get_group_id(0); turn++) value = twice(value, turns);
  values[place()] = value;
}

// A runtime compiles all the kernels of a module for each launch, and most tests need only those above.
#ifdef EVERY_KERNEL

kernel void odd_ones(global ulong* values, uint turns) {
  if (get_local_id(0) % 2 == 1) return;
  values[place()] = churn(place(), turns);
}

__attribute__((reqd_work_group_size(16, 1, 1))) kernel void reverse(global ulong* values, uint turns) {
  local uint tile[16];
  tile[get_local_id(0)] = place();
  barrier(CLK_LOCAL_MEM_FENCE);
  uint value = churn(place(), turns);
  values[place()] = value + tile[15 - get_local_id(0)];
}

kernel void caller(global ulong* values, uint turns) {
  nested(values, turns);
  values[place()] += 1;
}

// OpenCL leaves this undefined where the limit cuts through a work-group, but it is common.
kernel void guarded(global ulong* values, uint limit) {
  local uint tile[16];
  if (place() >= limit) return;
  tile[get_local_id(0)] = place() + 1;
  barrier(CLK_LOCAL_MEM_FENCE);
  values[place()] = tile[get_local_id(0) / 2];
}

#endif
