// The probes of a kernel that has no sites, on a CPU. src/records/launch-buffer.ts says why they need no
// barrier, and how two work-items find one record.

#if KCLOCK_WHOLE_GROUP

KCLOCK_FUNCTION bool kclock_is_last_item(void) {
  return (get_local_id(0) + 1 == get_local_size(0)) & (get_local_id(1) + 1 == get_local_size(1)) &
         (get_local_id(2) + 1 == get_local_size(2));
}

KCLOCK_FUNCTION uint kclock_room_for_groups(global uint* buffer) {
  return buffer[KCLOCK_BUFFER_LIMIT] / KCLOCK_LIFE_SLOTS;
}

// Null if the work-group is not wanted, or has no room.
KCLOCK_FUNCTION global uint* kclock_record_of_group(global uint* buffer, uint4 group, uint4 grid) {
  const ulong index = kclock_index_of(group, grid);
  const ulong place = index / KCLOCK_EVERY_GROUP;
  if (index % KCLOCK_EVERY_GROUP != 0 || place >= kclock_room_for_groups(buffer)) return 0;
  return kclock_record_at(buffer, (uint)place * KCLOCK_LIFE_SLOTS);
}

KCLOCK_FUNCTION void kclock_claim_for_all_groups(global uint* buffer, uint4 grid) {
  const ulong groups = (ulong)grid.s0 * grid.s1 * grid.s2;
  const ulong wanted = (groups - 1) / KCLOCK_EVERY_GROUP + 1;
  const uint room = kclock_room_for_groups(buffer);
  const uint kept = wanted < room ? (uint)wanted : room;
  buffer[KCLOCK_BUFFER_CURSOR] = kept * KCLOCK_LIFE_SLOTS;
  kclock_write_wide(buffer + KCLOCK_BUFFER_DROPPED_LOW, wanted - kept);
  kclock_write_triple(buffer + KCLOCK_BUFFER_GRID, grid);
}

// Until the exit, the record's cycles are the entry's reading.
KCLOCK_RARE_FUNCTION void kclock_group_begins(global uint* buffer, uint4 group, uint4 grid) {
  if (!buffer) return;
  if (kclock_index_of(group, grid) == 0) kclock_claim_for_all_groups(buffer, grid);
  global uint* const record = kclock_record_of_group(buffer, group, grid);
  if (!record) return;
  // The first write to a page may fault, which is not the work-group's time.
  kclock_write_wide(record + KCLOCK_STREAM_STEADY_ENTRY, 0);
  kclock_write_wide(record + KCLOCK_STREAM_CYCLES, 0);
  ulong steady, cycles;
  kclock_read_clocks(&steady, &cycles);
  kclock_write_wide(record + KCLOCK_STREAM_STEADY_ENTRY, steady);
  kclock_write_wide(record + KCLOCK_STREAM_CYCLES, cycles);
}

KCLOCK_RARE_FUNCTION void kclock_group_ends(global uint* buffer, uint4 group, uint4 grid) {
  if (!buffer) return;
  ulong steady, cycles;
  kclock_read_clocks(&steady, &cycles);
  global uint* const record = kclock_record_of_group(buffer, group, grid);
  if (!record) return;
  volatile global uint* const entry = record + KCLOCK_STREAM_CYCLES;
  kclock_write_exit(record, KCLOCK_LIFE_SLOTS, group, steady,
                    kclock_elapsed(entry[0] | (ulong)entry[1] << 32, cycles));
}

#endif
