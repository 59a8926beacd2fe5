// The probes of parted sites on a CPU, where each work-item times its own pieces of the group's visits.
// src/languages/common/parted.ts explains them.
//
// One thread runs the group, but Intel's runtime takes many work-items through each instruction, even in a
// function that is not inlined. So a shared word changes atomically, unless all would write the same.

#if KCLOCK_WHOLE_GROUP

KCLOCK_FUNCTION volatile global uint* kclock_record_for(private kclock_pieces* item) {
  return kclock_record_at(item->buffer, item->position);
}

KCLOCK_FUNCTION volatile global uint* kclock_tally_of(private kclock_pieces* item, int node) {
  return kclock_record_for(item) + item->tallies + node * KCLOCK_TALLY_WORDS;
}

// Puts all the time that no other work-item has taken on this one's clock. Of several in one vector, only the
// first finds the word unchanged, and the others are spared a reading.
KCLOCK_FUNCTION void kclock_take_time(private kclock_pieces* item) {
  volatile global uint* const latest = kclock_record_for(item) + KCLOCK_LATEST_READING;
  const uint low = latest[0];
  if (atomic_cmpxchg(latest, low, low + 1) != low) return;
  const ulong now = kclock_cycles();
  item->clock += kclock_elapsed((ulong)latest[1] << 32 | low, now);
  kclock_write_wide(latest, now);
}

// The position of the record of a node's Nth visit.
KCLOCK_FUNCTION uint kclock_sum_of(private kclock_pieces* item, int node, uint visit) {
  if (!KCLOCK_TIMELINE) return KCLOCK_DROPPED;
  volatile global uint* link = kclock_tally_of(item, node) + KCLOCK_TALLY_LINK;
  for (uint count = 1;; visit -= count, count *= 2) {
    uint chunk = *link;
    if (chunk == 0) {
      const uint slots = KCLOCK_CHUNK_SLOTS + count * KCLOCK_SUM_SLOTS;
      if (!kclock_claim(item->buffer, slots, &chunk)) chunk = KCLOCK_DROPPED;
      atomic_cmpxchg(link, 0u, chunk);
      chunk = *link;
    }
    if (chunk == KCLOCK_DROPPED) return chunk;
    if (visit < count) return chunk + KCLOCK_CHUNK_SLOTS + visit * KCLOCK_SUM_SLOTS;
    link = kclock_record_at(item->buffer, chunk) + KCLOCK_CHUNK_LINK;
  }
}

KCLOCK_FUNCTION void kclock_add_wide(volatile global uint* low, volatile global uint* high, ulong amount) {
  if (amount == 0) return;
  const uint carry = (atomic_add(low, (uint)amount) + amount) >> 32;
  if (carry != 0) atomic_add(high, carry);
}

KCLOCK_FUNCTION void kclock_add_to_sum(private kclock_pieces* item, uint sum, uint field) {
  if (sum == KCLOCK_DROPPED) return;
  global uint* const words = kclock_record_at(item->buffer, sum) + field;
  kclock_add_wide(words, words + 1, item->clock);
}

// As for zones that overlap, a total is the sum of the ends less that of the begins.
KCLOCK_FUNCTION void kclock_add_to_node(private kclock_pieces* item, int node, ulong amount) {
  volatile global uint* const record = kclock_record_for(item);
  kclock_add_wide(record + KCLOCK_STREAM_COUNTERS + 2 * node + 1, record + item->last_word - node, amount);
}

// No piece joins a visit from before the latest barrier.
KCLOCK_FUNCTION uint kclock_first_open_visit(private kclock_pieces* item, int node, uint count) {
  volatile global uint* const tally = kclock_tally_of(item, node);
  if (tally[KCLOCK_TALLY_BARRIERS] != item->barriers) {
    tally[KCLOCK_TALLY_BARRIERS] = item->barriers;
    tally[KCLOCK_TALLY_EARLIER] = count;
  }
  return tally[KCLOCK_TALLY_EARLIER];
}

KCLOCK_FUNCTION void kclock_start_sum(private kclock_pieces* item, int node, uint visit, int parent,
                                      uint flags, ulong payload) {
  const uint position = kclock_sum_of(item, node, visit);
  if (position == KCLOCK_DROPPED) {
    kclock_count_dropped(item->buffer, 1);
    return;
  }
  global uint* const sum = kclock_record_at(item->buffer, position);
  const uint outer = parent == KCLOCK_KERNEL_NODE ? 0 : item->begun[parent];
  sum[KCLOCK_SUM_TAG] = KCLOCK_ZONE_KIND | node * KCLOCK_DETAIL_UNIT | KCLOCK_SUM_IS_SUM | flags |
                        (payload != 0 ? KCLOCK_SUM_HAS_PAYLOAD : 0);
  sum[KCLOCK_SUM_STREAM] = item->position;
  sum[KCLOCK_SUM_PAYLOAD] = (uint)payload;
  sum[KCLOCK_SUM_ENCLOSING] = outer == 0 ? 0 : kclock_sum_of(item, parent, outer - 1);
  const ulong entry = kclock_read_wide(kclock_record_for(item) + KCLOCK_STREAM_CYCLES);
  kclock_write_wide(sum + KCLOCK_SUM_FIRST, kclock_elapsed(entry, kclock_cycles()));
}

KCLOCK_RARE_FUNCTION void kclock_piece_begins(private kclock_pieces* item, int node, int parent, uint flags,
                                              ulong payload) {
  if (item->position >= KCLOCK_DROPPED) return;
  volatile global uint* const count = kclock_record_for(item) + KCLOCK_STREAM_COUNTERS + 2 * node;
  const uint least = flags & KCLOCK_SUM_OVERLAPS ? 0 : kclock_first_open_visit(item, node, *count);
  const uint visit = item->begun[node] < least ? least : item->begun[node];
  const bool is_first = visit == *count && atomic_max(count, visit + 1) == visit;
  const bool is_mark = flags & KCLOCK_SUM_IS_MARK;
  item->begun[node] = visit + 1;
  if (is_mark && !KCLOCK_TIMELINE) return;

  if (KCLOCK_TIMELINE && is_first) kclock_start_sum(item, node, visit, parent, flags, payload);
  const uint sum = kclock_sum_of(item, node, visit);
  kclock_take_time(item);
  item->has_moved = true;
  if (!is_mark) kclock_add_to_node(item, node, -item->clock);
  kclock_add_to_sum(item, sum, KCLOCK_SUM_BEGINS);
}

// It ends the oldest of the node's last `open` pieces.
KCLOCK_RARE_FUNCTION void kclock_piece_ends(private kclock_pieces* item, int node, uint open) {
  if (item->position >= KCLOCK_DROPPED) return;
  kclock_take_time(item);
  item->has_moved = true;
  kclock_add_to_node(item, node, item->clock);
  kclock_add_to_sum(item, kclock_sum_of(item, node, item->begun[node] - open), KCLOCK_SUM_ENDS);
}

KCLOCK_RARE_FUNCTION void kclock_piece_pauses(private kclock_pieces* item) {
  kclock_take_time(item);
}

KCLOCK_FUNCTION void kclock_pause(private kclock_stream* stream) {
  if (stream->item->has_moved) kclock_piece_pauses(stream->item);
}

KCLOCK_FUNCTION void kclock_pause_at_barrier(private kclock_stream* stream) {
  kclock_pause(stream);
  stream->item->has_moved = false;
  stream->item->barriers++;
}

KCLOCK_FUNCTION void kclock_item_begin(private kclock_stream* stream, int timer, int node, ulong payload) {
  const int parent = stream->node;
  if (kclock_enter_node(stream, timer, node)) kclock_piece_begins(stream->item, node, parent, 0, payload);
}

KCLOCK_FUNCTION void kclock_item_end(private kclock_stream* stream, int timer, int node, int parent) {
  if (kclock_leave_node(stream, timer, parent)) kclock_piece_ends(stream->item, node, 1);
}

KCLOCK_FUNCTION void kclock_item_mark(private kclock_stream* stream, int node, ulong payload) {
  kclock_piece_begins(stream->item, node, stream->node, KCLOCK_SUM_IS_MARK, payload);
}

KCLOCK_FUNCTION void kclock_item_open(private kclock_stream* stream, int timer, int node, ulong payload) {
  stream->open[timer]++;
  kclock_piece_begins(stream->item, node, KCLOCK_KERNEL_NODE, KCLOCK_SUM_OVERLAPS, payload);
}

KCLOCK_FUNCTION void kclock_item_close(private kclock_stream* stream, int timer, int node) {
  if (stream->open[timer] > 0) kclock_piece_ends(stream->item, node, stream->open[timer]--);
}

KCLOCK_RARE_FUNCTION void kclock_pieces_end(private kclock_pieces* item, int node, uint open) {
  for (; open > 0; open--) kclock_piece_ends(item, node, open);
}

KCLOCK_FUNCTION void kclock_item_close_all(private kclock_stream* stream, int timer, int node) {
  if (stream->open[timer] > 0) kclock_pieces_end(stream->item, node, stream->open[timer]);
}

// `item` and `begun` start as zeros.
KCLOCK_FUNCTION void kclock_item_enter(private kclock_stream* stream, global uint* buffer, uint slots,
                                       uint tallies, private kclock_pieces* item, private uint* begun) {
  stream->buffer = item->buffer = buffer;
  stream->position = item->position = kclock_position_of_group(buffer, slots, kclock_group(), kclock_grid());
  stream->slots = slots;
  stream->node = KCLOCK_KERNEL_NODE;
  stream->item = item;
  item->tallies = tallies;
  item->last_word = slots * KCLOCK_SLOT_WORDS - 1;
  item->begun = begun;
  if (!kclock_leads()) return;
  kclock_group_begins(buffer, slots, kclock_group(), kclock_grid());
  if (stream->position < KCLOCK_DROPPED)
    stream->entry_cycles = kclock_read_wide(kclock_record_of(stream) + KCLOCK_STREAM_CYCLES);
}

KCLOCK_FUNCTION void kclock_item_leave(private kclock_stream* stream) {
  kclock_report_dropped(stream);
  if (kclock_is_last_item()) kclock_group_ends(stream->buffer, stream->slots, kclock_group(), kclock_grid());
}

#endif
