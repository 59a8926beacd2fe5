// The probes that kclock puts into OpenCL C. src/languages/opencl-c/probes.ts defines the KCLOCK_ constants
// from the record layout, and the device's prelude defines the clocks.
//
// One work-item, the leader, times its stream. All work-items keep track of which zones are open, without a
// branch, so that the compiler can fold that to constants.

// Probes stand beside the markers that are timed.
#define kc_detail_begin(name) ((void)0)
#define kc_detail_end(name) ((void)0)
#define kc_detail_mark(name) ((void)0)

#define KCLOCK_FUNCTION static inline __attribute__((always_inline))

// The comma takes the address space out of the type.
#ifdef KCLOCK_FROM_PTX

// NVIDIA's compiler drops a volatile store to private memory. So each word goes through an atomic that never
// runs, since no launch has the last number.
KCLOCK_FUNCTION void kclock_keep_words(const private uint* words, uint count) {
  for (uint at = 0; at < count; at++) {
    __asm__ volatile(
        "{ .reg .pred never; .reg .b64 launch; mov.u64 launch, %%gridid; setp.eq.s64 never, launch, -1;"
        " @never red.global.xor.b32 [launch], %0; }"
        :
        : "r"(words[at]));
  }
}

#define kc_detail_keep(value)                                            \
  ({                                                                     \
    union {                                                              \
      __typeof__((void)0, (value)) kclock_whole;                         \
      uint kclock_words[(sizeof(value) + 3) / 4];                        \
    } kclock_kept = {(value)};                                           \
    kclock_keep_words(kclock_kept.kclock_words, sizeof kclock_kept / 4); \
  })

#else

// A volatile store stays between the probes around it.
#define kc_detail_keep(value) ({ volatile __typeof__((void)0, (value)) kclock_kept = (value); })

#endif

// Intel's CPU runtime vectorises across work-items, and would run the leader's code, masked, for all of them.
// It passes by a call. In OpenCL C 1.1 such a function would clash with another unit's.
#if KCLOCK_WHOLE_GROUP && __OPENCL_C_VERSION__ >= 120
#define KCLOCK_LEADERS_FUNCTION static __attribute__((noinline))
#else
#define KCLOCK_LEADERS_FUNCTION KCLOCK_FUNCTION
#endif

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
  uint start[KCLOCK_MAX_TIMERS];
  uint count[KCLOCK_MAX_NODES];
  uint total[KCLOCK_MAX_NODES];
  uint chunk_next;
  uint chunk_left;
  uint chunk_size;
  uint dropped_zones;
} kclock_stream;

#if KCLOCK_WHOLE_GROUP

// A CPU runtime runs a group's work-items one after another, up to each barrier. Only between two barriers
// has all that comes before been done, and nothing that comes after.
KCLOCK_FUNCTION void kclock_gather(void) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

KCLOCK_FUNCTION bool kclock_leads(void) {
  return (get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0;
}

KCLOCK_FUNCTION uint kclock_place_in_group(void) {
  return 1u << 16;
}

#else

KCLOCK_FUNCTION void kclock_gather(void) {}

KCLOCK_FUNCTION bool kclock_leads(void) {
  return kclock_lane() == 0;
}

KCLOCK_FUNCTION uint kclock_place_in_group(void) {
  return kclock_sub_group() | kclock_sub_groups() << 16;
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

KCLOCK_FUNCTION global uint* kclock_record_at(global uint* buffer, uint position) {
  return buffer + KCLOCK_BUFFER_RECORDS + (size_t)position * KCLOCK_SLOT_WORDS;
}

// Gives the position of the stream's record.
KCLOCK_FUNCTION uint kclock_claim_stream(global uint* buffer, uint slots) {
  if (!buffer) return KCLOCK_UNWANTED;
  const ulong row = get_group_id(1) + (ulong)get_num_groups(1) * get_group_id(2);
  const ulong group = get_group_id(0) + get_num_groups(0) * row;
  if (group == 0) {
    buffer[KCLOCK_BUFFER_GRID] = get_num_groups(0);
    buffer[KCLOCK_BUFFER_GRID + 1] = get_num_groups(1);
    buffer[KCLOCK_BUFFER_GRID + 2] = get_num_groups(2);
  }
  if (group % KCLOCK_EVERY_GROUP != 0) return KCLOCK_UNWANTED;
  uint position;
  if (kclock_claim(buffer, slots, &position)) return position;
  kclock_count_dropped(buffer, 1);
  return KCLOCK_DROPPED;
}

// The same order at entry and exit, so that both clocks measure equally long intervals.
KCLOCK_FUNCTION void kclock_read_clocks(private ulong* steady, private ulong* cycles) {
  *steady = KCLOCK_HAS_STEADY && !KCLOCK_ONE_CLOCK ? kclock_steady() : 0;
  *cycles = kclock_cycles();
  if (KCLOCK_ONE_CLOCK) *steady = *cycles;
}

KCLOCK_FUNCTION void kclock_write_wide(global uint* words, ulong value) {
  words[0] = (uint)value;
  words[1] = (uint)(value >> 32);
}

// Zones refer to their stream's record, so with them it is claimed at entry.
KCLOCK_LEADERS_FUNCTION uint kclock_open_record(global uint* buffer, uint slots) {
  const uint position = kclock_claim_stream(buffer, slots);
  if (position < KCLOCK_DROPPED) kclock_record_at(buffer, position)[KCLOCK_STREAM_ID] = position;
  return position;
}

// Without zones it is claimed only now, so that nothing waits on memory.
KCLOCK_LEADERS_FUNCTION void kclock_close_record(global uint* buffer, uint slots, bool is_open, uint position,
                                                 ulong entry_steady, ulong entry_cycles) {
  ulong steady, cycles;
  kclock_read_clocks(&steady, &cycles);
  if (!is_open) position = kclock_claim_stream(buffer, slots);
  if (position >= KCLOCK_DROPPED) return;

  global uint* const record = kclock_record_at(buffer, position);
  record[KCLOCK_STREAM_TAG] = KCLOCK_STREAM_KIND | slots * KCLOCK_DETAIL_UNIT;
  record[KCLOCK_STREAM_GROUP] = get_group_id(0);
  record[KCLOCK_STREAM_GROUP + 1] = get_group_id(1);
  record[KCLOCK_STREAM_GROUP + 2] = get_group_id(2);
  record[KCLOCK_STREAM_SUB_GROUP] = kclock_place_in_group();
  record[KCLOCK_STREAM_UNIT] = kclock_unit();
  kclock_write_wide(record + KCLOCK_STREAM_STEADY_ENTRY, entry_steady);
  kclock_write_wide(record + KCLOCK_STREAM_STEADY_EXIT, steady);
  kclock_write_wide(record + KCLOCK_STREAM_CYCLES, cycles - entry_cycles);
}

KCLOCK_FUNCTION void kclock_enter(private kclock_stream* stream, global uint* buffer, uint slots,
                                  uint node_count) {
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

KCLOCK_FUNCTION void kclock_write_node(private kclock_stream* stream, int node) {
  global uint* const counters = kclock_record_at(stream->buffer, stream->position) + KCLOCK_STREAM_COUNTERS;
  counters[2 * node] = stream->count[node];
  counters[2 * node + 1] = stream->total[node];
}

KCLOCK_FUNCTION uint kclock_elapsed(uint from, uint to) {
  return (to - from) & KCLOCK_CYCLE_MASK;
}

KCLOCK_FUNCTION void kclock_write_zone(private kclock_stream* stream, int node, uint begin, uint end) {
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
  record[KCLOCK_ZONE_TAG] = KCLOCK_ZONE_KIND | node * KCLOCK_DETAIL_UNIT;
  record[KCLOCK_ZONE_STREAM] = stream->position;
  record[KCLOCK_ZONE_BEGIN] = kclock_elapsed((uint)stream->entry_cycles, begin);
  record[KCLOCK_ZONE_END] = kclock_elapsed((uint)stream->entry_cycles, end);
}

// NVIDIA's clock may be read before a barrier has opened, but memory may not be written. The word gets its
// value at exit.
KCLOCK_FUNCTION uint kclock_now(private kclock_stream* stream) {
#ifdef KCLOCK_FROM_PTX
  if (stream->position < KCLOCK_DROPPED)
    *(volatile global uint*)(kclock_record_at(stream->buffer, stream->position) + KCLOCK_STREAM_UNIT) = 0;
#endif
  return (uint)kclock_cycles();
}

// A loop with several ways in passes its beginning on every turn, so an open timer keeps running.
KCLOCK_FUNCTION void kclock_begin(private kclock_stream* stream, int timer, int node) {
  const bool begins = !stream->is_open[timer];
  stream->is_open[timer] = true;
  stream->node = begins ? node : stream->node;
  kclock_gather();
  if (begins && kclock_leads()) {
    stream->count[node]++;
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
    const uint now = kclock_now(stream);
    stream->total[node] += kclock_elapsed(stream->start[timer], now);
    if (KCLOCK_TIMELINE) kclock_write_zone(stream, node, stream->start[timer], now);
  }
  kclock_gather();
}

// A count alone needs no reading, and so no barrier.
KCLOCK_FUNCTION void kclock_mark(private kclock_stream* stream, int node) {
  if (kclock_leads()) stream->count[node]++;
  if (!KCLOCK_TIMELINE) return;
  kclock_gather();
  if (kclock_leads()) {
    const uint now = kclock_now(stream);
    kclock_write_zone(stream, node, now, now);
  }
  kclock_gather();
}

#undef KCLOCK_FUNCTION
#undef KCLOCK_LEADERS_FUNCTION
#undef KCLOCK_DROPPED
#undef KCLOCK_UNWANTED
#undef KCLOCK_FIRST_CHUNK
#undef KCLOCK_LARGEST_CHUNK
