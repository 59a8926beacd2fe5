// The probes of a kernel on a GPU, and of one with sites on a CPU.
//
// One work-item, the leader, times its stream. All work-items keep track of which zones are open, without a
// branch, so that the compiler can fold that to constants.

// A stream's first claim for zone records, in slots. Each further one doubles, up to the largest.
#define KCLOCK_FIRST_CHUNK 2u
#define KCLOCK_LARGEST_CHUNK 32u

// What a stream has in place of a position. No buffer has so many slots.
#define KCLOCK_DROPPED 0xfffffffeu
#define KCLOCK_UNWANTED 0xffffffffu

// It starts as zeros. It is private, since local memory of ours would change what the kernel can have.
typedef struct {
  global uint* buffer;
  uint slots;
  uint node_count;
  uint position;
  ulong entry_steady;
  ulong entry_cycles;
  int node;
  bool is_open[KCLOCK_MAX_TIMERS];
  ulong start[KCLOCK_MAX_TIMERS];
#if !KCLOCK_WHOLE_GROUP
  uint counters[2 * KCLOCK_MAX_NODES];
#endif
  uint chunk_next;
  uint chunk_left;
  uint chunk_size;
  uint dropped_zones;
} kclock_stream;

KCLOCK_FUNCTION global uint* kclock_record_of(private kclock_stream* stream) {
  return kclock_record_at(stream->buffer, stream->position);
}

#if KCLOCK_WHOLE_GROUP

// A CPU runtime runs a group's work-items one after another, up to each barrier. Only between two barriers
// has all that comes before been done, and nothing that comes after.
KCLOCK_FUNCTION void kclock_gather(void) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

KCLOCK_FUNCTION bool kclock_leads(void) {
  return kclock_is_first_item();
}

// Gives the sum, of which the counter keeps the low word. It is in the record: across a barrier, the runtime
// keeps every variable once for each work-item, on a stack that a large work-group would overflow.
KCLOCK_FUNCTION ulong kclock_add(private kclock_stream* stream, int counter, ulong amount) {
  if (stream->position >= KCLOCK_DROPPED) return 0;
  global uint* const word = kclock_record_of(stream) + KCLOCK_STREAM_COUNTERS + counter;
  const ulong sum = *word + amount;
  *word = (uint)sum;
  return sum;
}

KCLOCK_FUNCTION void kclock_write_node(private kclock_stream* stream, int node) {}

#else

KCLOCK_FUNCTION void kclock_gather(void) {}

KCLOCK_FUNCTION bool kclock_leads(void) {
  return kclock_lane() == 0;
}

KCLOCK_FUNCTION ulong kclock_add(private kclock_stream* stream, int counter, ulong amount) {
  const ulong sum = stream->counters[counter] + amount;
  stream->counters[counter] = (uint)sum;
  return sum;
}

KCLOCK_FUNCTION void kclock_write_node(private kclock_stream* stream, int node) {
  global uint* const counters = kclock_record_of(stream) + KCLOCK_STREAM_COUNTERS;
  counters[2 * node] = stream->counters[2 * node];
  counters[2 * node + 1] = stream->counters[2 * node + 1];
}

#endif

#if KCLOCK_WHOLE_GROUP && defined(POCL_DEVICE_ADDRESS_BITS) && __clang_major__ >= 16

// PoCL 7's usual compiler repeats a load after a barrier, even if the memory has changed since. A probe
// between the two would so change the results. A loop with a barrier and two ways out makes it take its other
// compiler.
KCLOCK_FUNCTION void kclock_allow_inner_barriers(void) {
  for (volatile int turns = 0; turns == 0;) {
    kclock_gather();
    if (turns++ == 0) break;
  }
}

#else

KCLOCK_FUNCTION void kclock_allow_inner_barriers(void) {}

#endif

// Looking first keeps failed claims from carrying the cursor round to a position that seems free.
KCLOCK_FUNCTION bool kclock_claim(volatile global uint* buffer, uint slots, private uint* position) {
  const uint limit = buffer[KCLOCK_BUFFER_LIMIT];
  if (buffer[KCLOCK_BUFFER_CURSOR] >= limit) return false;
  *position = atomic_add(buffer + KCLOCK_BUFFER_CURSOR, slots);
  return *position < limit && slots <= limit - *position;
}

KCLOCK_FUNCTION void kclock_count_dropped(volatile global uint* buffer, uint records) {
  const uint before = atomic_add(buffer + KCLOCK_BUFFER_DROPPED_LOW, records);
  if (before + records < before) atomic_add(buffer + KCLOCK_BUFFER_DROPPED_HIGH, 1u);
}

// Gives the position of the stream's record.
KCLOCK_FUNCTION uint kclock_claim_stream(global uint* buffer, uint slots) {
  if (!buffer) return KCLOCK_UNWANTED;
  const ulong group = kclock_index_of(kclock_group(), kclock_grid());
  if (group == 0) kclock_write_triple(buffer + KCLOCK_BUFFER_GRID, kclock_grid());
  if (group % KCLOCK_EVERY_GROUP != 0) return KCLOCK_UNWANTED;
  uint position;
  if (kclock_claim(buffer, slots, &position)) return position;
  kclock_count_dropped(buffer, 1);
  return KCLOCK_DROPPED;
}

// Zones refer to their stream's record, so with them it is claimed at entry.
KCLOCK_RARE_FUNCTION uint kclock_open_record(global uint* buffer, uint slots) {
  const uint position = kclock_claim_stream(buffer, slots);
  if (position < KCLOCK_DROPPED) kclock_record_at(buffer, position)[KCLOCK_STREAM_ID] = position;
  return position;
}

// Without zones it is claimed only now, so that nothing waits on memory.
KCLOCK_RARE_FUNCTION void kclock_close_record(global uint* buffer, uint slots, bool is_open, uint position,
                                              ulong entry_steady, ulong entry_cycles) {
  ulong steady, cycles;
  kclock_read_clocks(&steady, &cycles);
  if (!is_open) position = kclock_claim_stream(buffer, slots);
  if (position >= KCLOCK_DROPPED) return;

  global uint* const record = kclock_record_at(buffer, position);
  kclock_write_wide(record + KCLOCK_STREAM_STEADY_ENTRY, entry_steady);
  kclock_write_exit(record, slots, kclock_group(), steady, kclock_elapsed(entry_cycles, cycles));
}

KCLOCK_FUNCTION void kclock_enter(private kclock_stream* stream, global uint* buffer, uint slots,
                                  uint node_count) {
  kclock_allow_inner_barriers();
  stream->buffer = buffer;
  stream->slots = slots;
  stream->node_count = node_count;
  stream->node = KCLOCK_KERNEL_NODE;
  if (kclock_leads()) {
    if (node_count > 0) stream->position = kclock_open_record(buffer, slots);
    kclock_read_clocks(&stream->entry_steady, &stream->entry_cycles);
  }
  kclock_gather();
}

// True for the leader of a stream that has a record with nodes, which it must then write.
KCLOCK_FUNCTION bool kclock_leave(private kclock_stream* stream) {
  kclock_gather();
  if (!kclock_leads()) return false;
  kclock_close_record(stream->buffer, stream->slots, stream->node_count > 0, stream->position,
                      stream->entry_steady, stream->entry_cycles);
  if (stream->dropped_zones > 0) kclock_count_dropped(stream->buffer, stream->dropped_zones);
  return stream->node_count > 0 && stream->position < KCLOCK_DROPPED;
}

KCLOCK_FUNCTION void kclock_add_to_total(private kclock_stream* stream, int node, ulong cycles) {
  const uint carry = kclock_add(stream, 2 * node + 1, cycles) >> 32;
  if (carry != 0 && stream->position < KCLOCK_DROPPED)
    kclock_record_of(stream)[stream->slots * KCLOCK_SLOT_WORDS - 1 - node] += carry;
}

KCLOCK_FUNCTION void kclock_write_zone(private kclock_stream* stream, int node, ulong begin, ulong end) {
  if (stream->position == KCLOCK_UNWANTED) return;
  if (stream->position != KCLOCK_DROPPED && stream->chunk_left == 0) {
    const uint slots = clamp(2 * stream->chunk_size, KCLOCK_FIRST_CHUNK, KCLOCK_LARGEST_CHUNK);
    stream->chunk_size = slots;
    if (kclock_claim(stream->buffer, slots, &stream->chunk_next)) stream->chunk_left = slots;
  }
  if (stream->chunk_left == 0) {
    stream->dropped_zones++;
    return;
  }
  stream->chunk_left--;
  global uint* const record = kclock_record_at(stream->buffer, stream->chunk_next++);
  const ulong last = kclock_elapsed(stream->entry_cycles, end);
  const uint shift = 32 - clz((uint)(last >> 32));
  record[KCLOCK_ZONE_TAG] = KCLOCK_ZONE_KIND | node * KCLOCK_DETAIL_UNIT | shift * KCLOCK_SHIFT_UNIT;
  record[KCLOCK_ZONE_STREAM] = stream->position;
  record[KCLOCK_ZONE_BEGIN] = kclock_elapsed(stream->entry_cycles, begin) >> shift;
  record[KCLOCK_ZONE_END] = last >> shift;
}

// NVIDIA's clock may be read before a barrier has opened, but memory may not be written. The word gets its
// value at exit.
KCLOCK_FUNCTION ulong kclock_now(private kclock_stream* stream) {
#ifdef KCLOCK_FROM_PTX
  if (stream->position < KCLOCK_DROPPED)
    *(volatile global uint*)(kclock_record_of(stream) + KCLOCK_STREAM_UNIT) = 0;
#endif
  return kclock_cycles();
}

// A loop with several ways in passes its beginning on every turn, so an open timer keeps running.
KCLOCK_FUNCTION void kclock_begin(private kclock_stream* stream, int timer, int node) {
  const bool begins = !stream->is_open[timer];
  stream->is_open[timer] = true;
  stream->node = begins ? node : stream->node;
  kclock_gather();
  if (begins && kclock_leads()) {
    kclock_add(stream, 2 * node, 1);
    stream->start[timer] = kclock_now(stream);
  }
  kclock_gather();
}

// A timer may pass one of its ends after another has closed it.
KCLOCK_FUNCTION void kclock_end(private kclock_stream* stream, int timer, int node, int parent) {
  const bool ends = stream->is_open[timer];
  stream->is_open[timer] = false;
  stream->node = ends ? parent : stream->node;
  kclock_gather();
  if (ends && kclock_leads()) {
    const ulong now = kclock_now(stream);
    kclock_add_to_total(stream, node, kclock_elapsed(stream->start[timer], now));
    if (KCLOCK_TIMELINE) kclock_write_zone(stream, node, stream->start[timer], now);
  }
  kclock_gather();
}

// A count alone needs no reading, and so no barrier.
KCLOCK_FUNCTION void kclock_mark(private kclock_stream* stream, int node) {
  if (kclock_leads()) kclock_add(stream, 2 * node, 1);
  if (!KCLOCK_TIMELINE) return;
  kclock_gather();
  if (kclock_leads()) {
    const ulong now = kclock_now(stream);
    kclock_write_zone(stream, node, now, now);
  }
  kclock_gather();
}

#undef KCLOCK_DROPPED
#undef KCLOCK_UNWANTED
#undef KCLOCK_FIRST_CHUNK
#undef KCLOCK_LARGEST_CHUNK
