// A stream: one sub-group's run of a kernel. It writes who it is at entry, and then needs only five
// registers.

#ifndef KCLOCK_DETAIL_ZONES_STREAM_H
#define KCLOCK_DETAIL_ZONES_STREAM_H

#include "chunks.h"
#include "zone-clock.h"

typedef struct {
  // The slot after the current chunk, and the next record's place from there: negative while there is room,
  // and then the number of dropped records.
  kc_detail_words end;
  kc_u64 next;
  // The cell, and above its 24 bits the number of lanes that entered.
  kc_u32 cell;
#ifndef KC_DETAIL_RESERVES
  kc_u32 claimed;
#endif
} kc_detail_stream;

// Where each run of a block is a work-group, as opposed to a language with a grid.
#if defined(KC_DETAIL_OPENMP) || defined(KC_DETAIL_CPU)
#define KC_DETAIL_IS_RUN 1
#else
#define KC_DETAIL_IS_RUN 0
#endif

#if KC_HAS_IDS
#define KC_DETAIL_ID(id, otherwise) id
#else
#define KC_DETAIL_ID(id, otherwise) otherwise
#endif

KC_DETAIL_FUNCTION kc_u32 kc_detail_linear_group(void) {
  return KC_DETAIL_ID((kc_group_id(2) * kc_grid_size(1) + kc_group_id(1)) * kc_grid_size(0) + kc_group_id(0),
                      0);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_sub_groups(void) {
  return KC_DETAIL_ID((kc_group_size(0) * kc_group_size(1) * kc_group_size(2) - 1) / kc_sub_group_size() + 1,
                      1);
}

// `index` is a cell's. Runs without one are numbered, and so also sampled, on the host.
// Outside the range that CUDA's profiler calls mark, kclock makes `every` 0.
KC_DETAIL_FUNCTION int kc_detail_is_sampled(kc_u32 index) {
  const kc_u32 every = kc_detail_control()[kc_detail_control_every_group];
  if (every <= 1) return every == 1;
  return KC_DETAIL_IS_RUN ? index == 0 || (index - 1) % every == 0 : kc_detail_linear_group() % every == 0;
}

KC_DETAIL_FUNCTION void kc_detail_describe(kc_detail_words cell, const char* site, kc_u32 index) {
  cell[kc_detail_cell_group] = KC_DETAIL_ID(kc_group_id(0), 0);
  cell[kc_detail_cell_group + 1] = KC_DETAIL_ID(kc_group_id(1), 0);
  cell[kc_detail_cell_group + 2] = KC_DETAIL_ID(kc_group_id(2), 0);
  cell[kc_detail_cell_sub_group] = KC_DETAIL_ID(kc_sub_group_id(), 0) | kc_detail_sub_groups() << 16;
#if KC_HAS_UNIT_ID
  cell[kc_detail_cell_unit] = KC_DETAIL_IS_GCC_GPU ? KC_DETAIL_UNKNOWN_UNIT : kc_unit_id();
#else
  cell[kc_detail_cell_unit] = KC_DETAIL_UNKNOWN_UNIT;
#endif
  kc_detail_set_long(cell + kc_detail_cell_site, (kc_u64)site);
  cell[kc_detail_cell_grid] = KC_DETAIL_ID(kc_grid_size(0), 1);
  cell[kc_detail_cell_grid + 1] = KC_DETAIL_ID(kc_grid_size(1), 1);
  cell[kc_detail_cell_grid + 2] = KC_DETAIL_ID(kc_grid_size(2), 1);
#ifdef KC_DETAIL_CPU
  // `KC_LAUNCH` asks whose streams are running.
  kc_detail_publish(cell + kc_detail_cell_owner, kc_detail_owner());
#else
  cell[kc_detail_cell_owner] = kc_detail_owner();
#endif
  cell[kc_detail_cell_index] = index;
  cell[kc_detail_cell_is_run] = KC_DETAIL_IS_RUN;
}

#ifdef KC_DETAIL_RESERVES

KC_DETAIL_FUNCTION kc_u32 kc_detail_stream_number(void) {
  return kc_detail_linear_group() * kc_detail_sub_groups() + kc_sub_group_id();
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_first_chunk(void) {
  const kc_u64 groups = (kc_u64)kc_grid_size(0) * kc_grid_size(1) * kc_grid_size(2);
  const kc_u32 every = KC_DETAIL_IS_RUN ? 1 : kc_detail_control()[kc_detail_control_every_group];
  const kc_u32 most = 1 << 25;
  kc_u32 sampled = groups < most ? (kc_u32)groups : most;
  if (every > 1) sampled = (sampled - 1) / every + 1;
  return kc_detail_reserve(kc_detail_stream_number(), sampled * kc_detail_sub_groups());
}

// The last lanes to leave hand back what no lane has used.
KC_DETAIL_FUNCTION void kc_detail_release(const kc_detail_stream* stream, kc_detail_words cell,
                                          kc_u32 lanes) {
  const kc_u32 entered = stream->cell >> 24;
  kc_u64 next = stream->next;
  if (lanes < entered) {
    if (kc_detail_add(cell + kc_detail_cell_departed, lanes) + lanes < entered) return;
    if (kc_detail_load(cell + kc_detail_cell_records + 1) != 0) return;
    next = (kc_u64)kc_detail_load(cell + kc_detail_cell_records) - kc_detail_records_bias;
  }
  const kc_u32 end = (kc_u32)(stream->end - kc_detail_slot_at(0)) / kc_detail_slot_words;
  if (next >> 63) kc_detail_hand_back(kc_detail_stream_number(), (0 - next) << 32 | end);
}

#endif

// The clocks are read last, so that the stream's life leaves out the claims.
KC_DETAIL_FUNCTION kc_detail_stream kc_detail_enter(const char* site, kc_u32 index) {
  kc_detail_stream stream;
  __builtin_memset(&stream, 0, sizeof stream);
  stream.cell = kc_detail_unrecorded;
  if (!kc_detail_control() || !kc_detail_is_sampled(index)) return stream;
  const kc_u64 lanes = kc_detail_lanes_here();
  kc_u32 cell = kc_detail_is_first(lanes) ? kc_detail_claim_cell() : 0;
  stream.cell = cell = kc_detail_from_first(lanes, cell);
  if (cell == kc_detail_no_room) return stream;

  const kc_detail_words words = kc_detail_cell_at(cell);
  if (kc_detail_is_first(lanes)) kc_detail_describe(words, site, index);
#ifdef KC_DETAIL_RESERVES
  kc_u64 chunk = 0;
  if (kc_detail_is_first(lanes)) {
    chunk = kc_detail_first_chunk();
    kc_detail_set_long(words + kc_detail_cell_first_chunk, chunk);
    words[kc_detail_cell_reserved] = (kc_u32)(chunk >> 32);
  }
  stream.end = kc_detail_slot_at(kc_detail_from_first(lanes, (kc_u32)chunk));
  stream.next -= kc_detail_from_first(lanes, (kc_u32)(chunk >> 32));
  stream.cell |= kc_detail_count(lanes) << 24;
#else
  stream.end = words + kc_detail_cell_first_chunk;
#endif
  const kc_u64 steady = KC_DETAIL_READ_STEADY(), cycles = KC_DETAIL_READ_CYCLES();
  if (kc_detail_is_first(lanes)) {
    kc_detail_set_long(words + kc_detail_cell_steady_entry, steady);
    kc_detail_set_long(words + kc_detail_cell_cycle_entry, cycles);
  }
  // The kernel must find its lanes together, as they were.
  stream.cell = kc_detail_from_first(lanes, stream.cell);
  return stream;
}

#ifndef KC_DETAIL_RESERVES

// Each chunk is as large as those before it together, up to a size at which its claim costs nothing to speak
// of.
KC_DETAIL_FUNCTION void kc_detail_extend(kc_detail_stream* stream) {
  const kc_u32 least = 7, most = 1023;
  const kc_u64 lanes = kc_detail_lanes_here();
  kc_u64 chunk = 0;
  if (kc_detail_is_first(lanes)) {
    chunk = kc_detail_claim_chunk(stream->claimed < least  ? least
                                  : stream->claimed < most ? stream->claimed
                                                           : most);
    kc_detail_set_long(stream->end, chunk);
  }
  const kc_u32 slots = kc_detail_from_first(lanes, (kc_u32)(chunk >> 32));
  stream->end = kc_detail_slot_at(kc_detail_from_first(lanes, (kc_u32)chunk));
  stream->next -= slots;
  stream->claimed += slots;
}

#endif

// Lanes may come here at different times. The last to come leave their readings, and the largest count
// stands.
KC_DETAIL_FUNCTION void kc_detail_leave(kc_detail_stream* stream) {
  const kc_u32 cell = stream->cell & kc_detail_unrecorded;
  if (cell == kc_detail_unrecorded) return;
  const kc_u64 steady = KC_DETAIL_READ_STEADY(), cycles = KC_DETAIL_READ_CYCLES();
  if (cell == kc_detail_no_room) {
    if (KC_DETAIL_ID(kc_lane_id(), 0) == 0) kc_detail_drop(stream->next);
    return;
  }
  const kc_detail_words words = kc_detail_cell_at(cell);
  const kc_u64 lanes = kc_detail_lanes_here();
  kc_u64 records = stream->next + kc_detail_records_bias;
#ifndef KC_DETAIL_RESERVES
  records += stream->claimed;
#endif
  if (kc_detail_from_first(lanes, (kc_u32)records) != (kc_u32)records || kc_detail_is_first(lanes)) {
    kc_detail_raise(words + kc_detail_cell_records, (kc_u32)records);
    if (records >> 32) kc_detail_raise(words + kc_detail_cell_records + 1, (kc_u32)(records >> 32));
  }
  if (!kc_detail_is_first(lanes)) return;
#ifdef KC_DETAIL_RESERVES
  kc_detail_release(stream, words, kc_detail_count(lanes));
#endif
  kc_detail_set_long(words + kc_detail_cell_steady_exit, steady);
  kc_detail_set_long(words + kc_detail_cell_cycle_exit, cycles);
  kc_detail_publish(words + kc_detail_cell_tag, kc_detail_kind_stream);
}

#endif
