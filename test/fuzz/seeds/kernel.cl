ulong __attribute__((overloadable)) clock_read_device(void);
static uint find(uint value, uint turns) {
  while (++value < turns) {
    if (value % 7 == 0) return value;
  }
  return 0;
}
kernel void search(global ulong* out, uint turns) {
  uint found = find(get_group_id(0), turns);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (found) out[0] = clock_read_device();
}
