// How a stream gets room in the buffer. src/records/header-buffer.ts has the layout. One lane calls these.

#ifndef KCLOCK_DETAIL_ZONES_CHUNKS_H
#define KCLOCK_DETAIL_ZONES_CHUNKS_H

#include "../lanes/lanes.h"
#include "../where/where.h"
#include "layout.generated.h"
#include "recorder-address.h"

typedef KC_DETAIL_GLOBAL kc_u32* kc_detail_words;

// Cells are numbered below these two, which stand for a stream that has none.
enum { kc_detail_unrecorded = 0xffffff, kc_detail_no_room = 0xfffffe };

// Null outside `kclock record`.
KC_DETAIL_FUNCTION kc_detail_words kc_detail_control(void) {
  return (kc_detail_words)KC_DETAIL_RECORDER;
}

KC_DETAIL_FUNCTION kc_detail_words kc_detail_cell_at(kc_u32 cell) {
  return kc_detail_control() + kc_detail_control_cells + cell * kc_detail_cell_words;
}

KC_DETAIL_FUNCTION kc_detail_words kc_detail_slot_at(kc_u32 slot) {
  const kc_detail_words control = kc_detail_control();
  return control + control[kc_detail_control_arena] + slot * kc_detail_slot_words;
}

KC_DETAIL_FUNCTION void kc_detail_set_long(kc_detail_words at, kc_u64 value) {
  at[0] = (kc_u32)value;
  at[1] = (kc_u32)(value >> 32);
}

// In two steps, since not every device has atomics of 64 bits.
KC_DETAIL_FUNCTION void kc_detail_drop(kc_u64 records) {
  const kc_detail_words dropped = kc_detail_control() + kc_detail_control_dropped;
  const kc_u64 sum = records + kc_detail_add(dropped, (kc_u32)records);
  if (sum >> 32) kc_detail_add(dropped + 1, (kc_u32)(sum >> 32));
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_claim_cell(void) {
  const kc_detail_words control = kc_detail_control();
  const kc_u32 limit = kc_detail_load(control + kc_detail_control_cell_limit);
  kc_u32 cell = kc_detail_load(control + kc_detail_control_cell_cursor);
  if (cell < limit) cell = kc_detail_add(control + kc_detail_control_cell_cursor, 1);
  if (cell < limit) return cell;
  kc_detail_drop(1);
  return kc_detail_no_room;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_free_slots(void) {
  const kc_detail_words control = kc_detail_control();
  const kc_u32 limit = control[kc_detail_control_slot_limit];
  const kc_u32 cursor = kc_detail_load(control + kc_detail_control_slot_cursor);
  return cursor < limit ? limit - cursor : 0;
}

// A chunk, as one number. It has fewer slots than were wanted, or none, where the arena ends.
KC_DETAIL_FUNCTION kc_u64 kc_detail_claim_chunk(kc_u32 wanted) {
  if (kc_detail_free_slots() == 0) return 0;
  const kc_detail_words control = kc_detail_control();
  const kc_u32 limit = control[kc_detail_control_slot_limit];
  const kc_u32 start = kc_detail_add(control + kc_detail_control_slot_cursor, wanted + 1);
  if (start >= limit) return 0;
  const kc_u32 slots = limit - start > wanted ? wanted : limit - start - 1;
  return (kc_u64)slots << 32 | (start + slots);
}

#ifdef KC_DETAIL_RESERVES

// A zone on a GPU has no time to ask for more room, so a stream reserves at entry all that it can have. It
// takes a share of half of what is free, and leaves what it did not use to the stream in its place in a later
// wave or launch. So the arena is divided among the streams that run at once, however many run in all.

KC_DETAIL_FUNCTION kc_detail_words kc_detail_leftover(kc_u32 stream, kc_u32 way) {
  const kc_u32 entry = stream % kc_detail_leftover_count * kc_detail_leftover_ways + way;
  return kc_detail_control() + kc_detail_control_leftovers + 2 * entry;
}

// A tiny grid counts as a small one, so that room which is lost all the same is never much.
KC_DETAIL_FUNCTION kc_u64 kc_detail_reserve(kc_u32 stream, kc_u32 streams) {
  const kc_u32 fewest = 16, most = kc_detail_leftover_count;
  const kc_u32 share = kc_detail_free_slots() / 2 /
                           (streams < fewest ? fewest
                            : streams < most ? streams
                                             : most) +
                       1;
  kc_u64 leftover = 0;
  for (kc_u32 way = 0; leftover == 0 && way < kc_detail_leftover_ways; way++) {
    leftover = kc_detail_swap(kc_detail_leftover(stream, way), 0);
  }
  if (leftover >> 32 > share / 2) return leftover;
  const kc_u64 fresh = kc_detail_claim_chunk(share);
  return fresh > leftover ? fresh : leftover;
}

KC_DETAIL_FUNCTION void kc_detail_hand_back(kc_u32 stream, kc_u64 leftover) {
  for (kc_u32 way = 0; leftover != 0 && way < kc_detail_leftover_ways; way++) {
    leftover = kc_detail_swap(kc_detail_leftover(stream, way), leftover);
  }
}

#endif

#endif
