// Each kernel calls `work`. Those in which a whole work-group is sure to do so together are named for that.

#define APART __attribute__((noinline))
#define KERNEL(name) kernel void name(global uint* data, constant uint* table, uint n)
#define LANE get_local_id(0)

APART void work(global volatile uint* data) {
  data[get_global_id(0)]++;
}
APART void work_if(global uint* data, uint wanted) {
  if (wanted) work(data);
}
APART uint halved(uint n) {
  return n / 2;
}
APART uint by_lane(uint n) {
  if (LANE < n) return 1;
  return 2;
}
APART void set(private uint* target) {
  *target = LANE;
}
uint elsewhere(uint n);

KERNEL(together_by_argument) {
  if (n > 3) work(data);
}
KERNEL(together_by_group) {
  for (uint turn = 0; turn < get_group_id(0) * get_local_size(0); turn++) work(data);
}
KERNEL(together_by_constant_memory) {
  if (table[n]) work(data);
}
KERNEL(together_after_branch) {
  if (LANE < n) data[LANE] = 1;
  work(data);
}
KERNEL(together_after_loop) {
  while (data[LANE] > n) data[LANE] /= 3;
  work(data);
}
KERNEL(together_by_parameter) {
  work_if(data, n);
}
KERNEL(together_by_result) {
  if (halved(n)) work(data);
}

KERNEL(apart_by_lane) {
  if (LANE < n) work(data);
}
KERNEL(apart_after_return) {
  if (get_global_id(0) >= n) return;
  work(data);
}
KERNEL(apart_by_global_memory) {
  if (data[0]) work(data);
}
KERNEL(apart_by_own_constant) {
  if (table[LANE]) work(data);
}
KERNEL(apart_by_atomic) {
  if (atomic_inc(data) < n) work(data);
}
KERNEL(apart_by_parameter) {
  work_if(data, LANE);
}
KERNEL(apart_by_result) {
  if (by_lane(n) == 1) work(data);
}
KERNEL(apart_by_import) {
  if (elsewhere(n)) work(data);
}
KERNEL(apart_by_escape) {
  uint wanted = n;
  set(&wanted);
  if (wanted) work(data);
}
KERNEL(apart_by_index) {
  uint flags[8] = {0};
  flags[LANE % 8] = 1;
  if (flags[n]) work(data);
}

KERNEL(apart_by_break) {
  for (uint turn = 0; turn < n; turn++) {
    work(data);
    if (turn == LANE) break;
  }
}

KERNEL(apart_by_way_taken) {
  uint turns = 3;
  if (LANE < n) {
    data[LANE] = 1;
    turns = n;
  }
  for (uint turn = 0; turn < turns; turn++) work(data);
}

KERNEL(apart_by_turns_taken) {
  uint turns = 0;
  while (data[turns] != LANE) turns++;
  if (turns > n) work(data);
}

KERNEL(apart_beside_endless_loop) {
  if (LANE == n)
    for (;;) atomic_inc(data);
  work(data);
}
