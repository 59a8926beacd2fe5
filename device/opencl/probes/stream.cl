// What a work-item knows of its stream, in a kernel on a GPU or one with sites on a CPU.
//
// All work-items keep track of which zones are open, without a branch, so that the compiler can fold that to
// constants.

// What each-item.cl keeps. Functions that are not inlined take its address, so it stands apart from the rest.
typedef struct {
  global uint* buffer;
  uint position;
  // Offsets in the record.
  uint tallies;
  uint last_word;
  // By node, the visit after the last that it has begun a piece of.
 private
  uint* begun;
  ulong clock;
  // How many it has passed, and whether it has begun or ended a piece since the last.
  uint barriers;
  bool has_moved;
} kclock_pieces;

// It starts as zeros. It is private, since local memory of ours would change what the kernel can have.
typedef struct {
  global uint* buffer;
  uint slots;
  uint node_count;
  uint position;
  ulong entry_steady;
  ulong entry_cycles;
  int node;
  // By timer, the visits that it is in. Only those that overlap can be several.
  uint open[KCLOCK_MAX_TIMERS];
  // For a zone that overlaps, the sum of its ends less that of its begins.
  ulong start[KCLOCK_MAX_TIMERS];
  // That of the latest marker, and those of the open visits, as `kclock_payload` gives them.
  uint given_payload;
  ulong payload[KCLOCK_TIMELINE ? KCLOCK_MAX_TIMERS : 1];
  uint chunk_next;
  uint chunk_left;
  uint chunk_size;
  uint dropped_zones;
#if KCLOCK_WHOLE_GROUP
 private
  kclock_pieces* item;
#else
  uint counters[2 * KCLOCK_MAX_NODES];
  bool is_elected[KCLOCK_MAX_TIMERS];
#endif
} kclock_stream;

KCLOCK_FUNCTION global uint* kclock_record_of(private kclock_stream* stream) {
  return kclock_record_at(stream->buffer, stream->position);
}

// The probes take 0 for none.
KCLOCK_FUNCTION ulong kclock_payload(private kclock_stream* stream) {
  return 1ul << 32 | stream->given_payload;
}

// A loop with several ways in passes its beginning on every turn, so an open timer keeps running.
KCLOCK_FUNCTION bool kclock_enter_node(private kclock_stream* stream, int timer, int node) {
  const bool begins = stream->open[timer] == 0;
  stream->open[timer] = 1;
  stream->node = begins ? node : stream->node;
  return begins;
}

// A timer may pass one of its ends after another has closed it.
KCLOCK_FUNCTION bool kclock_leave_node(private kclock_stream* stream, int timer, int parent) {
  const bool ends = stream->open[timer] != 0;
  stream->open[timer] = 0;
  stream->node = ends ? parent : stream->node;
  return ends;
}
