// A stream: one sub-group's run of a kernel. All that it knows is in its cell.

#ifndef KCLOCK_DETAIL_ZONES_STREAM_H
#define KCLOCK_DETAIL_ZONES_STREAM_H

#include "recorder-address.h"
#include "steps.h"

// A handle is a cell, or 0 if the stream is not recorded. On a CPU its high word is the buffer's epoch.
typedef struct {
  kc_u64 handle;
  // That of the stream which the thread was running before.
  kc_u64 outer;
} kc_detail_stream;

// Where each run of a block is a work-group, as opposed to a language with a grid.
#if defined(KC_DETAIL_OPENMP) || defined(KC_DETAIL_CPU)
#define KC_DETAIL_IS_RUN 1
#else
#define KC_DETAIL_IS_RUN 0
#endif

// Null outside `kclock record`.
KC_DETAIL_FUNCTION kc_detail_words kc_detail_control(void) {
  return (kc_detail_words)KC_DETAIL_RECORDER;
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_handle_of(kc_u32 cell) {
#ifdef KC_DETAIL_CPU
  if (cell) return (kc_u64)kc_detail_control()[kc_detail_control_epoch] << 32 | cell;
#endif
  return cell;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_cell_of(kc_u64 handle) {
  return kc_detail_handle_of((kc_u32)handle) == handle ? (kc_u32)handle : 0;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_linear_group(void) {
  return KC_DETAIL_ID((kc_group_id(2) * kc_grid_size(1) + kc_group_id(1)) * kc_grid_size(0) + kc_group_id(0),
                      0);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_sub_groups(void) {
  return KC_DETAIL_ID((kc_group_size(0) * kc_group_size(1) * kc_group_size(2) - 1) / kc_sub_group_size() + 1,
                      1);
}

// Far from that of any other launch, so that a number within the launch can be added. 0 on a CPU.
KC_DETAIL_FUNCTION kc_u32 kc_detail_launch_base(void) {
#ifdef KC_DETAIL_CPU
  return 0;
#else
  return kc_detail_lot(kc_detail_owner());
#endif
}

// Tells this sub-group from the others that are running, and is not 0. A CPU's thread stays itself when it
// enters a nested parallel region, and its ids do not.
KC_DETAIL_FUNCTION kc_u32 kc_detail_identity(void) {
#ifdef KC_DETAIL_CPU
  if (!KC_DETAIL_IS_GCC_GPU) return kc_detail_owner() | 1u << 31;
#endif
  const kc_u32 number =
      kc_detail_linear_group() * kc_detail_sub_groups() + KC_DETAIL_ID(kc_sub_group_id(), 0);
  return (kc_detail_launch_base() + number) | 1u << 31;
}

// `index` is a cell's. Runs without one are numbered, and so also sampled, on the host.
// Outside the range that CUDA's profiler calls mark, kclock makes `every` 0.
KC_DETAIL_FUNCTION int kc_detail_is_sampled(kc_u32 index) {
  const kc_u32 every = kc_detail_load(kc_detail_control() + kc_detail_control_every_group);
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
  cell[kc_detail_cell_owner] = kc_detail_owner();
  cell[kc_detail_cell_index] = index;
  cell[kc_detail_cell_is_run] = KC_DETAIL_IS_RUN;
  cell[kc_detail_cell_identity] = kc_detail_identity();
}

KC_DETAIL_FUNCTION kc_detail_words kc_detail_directory_entry(void) {
  return kc_detail_control() + kc_detail_control_directory + kc_detail_identity() % kc_detail_directory_size;
}

// 0 if the stream is left out for want of room. All sub-groups of a work-group draw the same lot.
KC_DETAIL_FUNCTION kc_u32 kc_detail_take_cell(const char* site, kc_u32 index) {
  const kc_detail_words control = kc_detail_control();
  kc_detail_help(control, kc_detail_help_make_room, 0);
  const kc_u32 arrival = kc_detail_add(control + kc_detail_control_arrivals, 1);
  const kc_u32 group = !KC_DETAIL_IS_RUN ? kc_detail_linear_group() : index ? index - 1 : arrival;
  const kc_u32 lot = kc_detail_lot(kc_detail_launch_base() + group);
  const kc_u32 for_cells = kc_detail_thinning(control + kc_detail_control_cell_pool);
  const kc_u32 for_nodes = kc_detail_thinning(control + kc_detail_control_node_pool);
  const kc_u32 thinning = for_cells > for_nodes ? for_cells : for_nodes;
  const kc_u32 cell =
      kc_detail_wins(lot, thinning) ? kc_detail_claim(control, kc_detail_control_cell_pool) : 0;
  if (!cell) {
    kc_detail_count_one(control + kc_detail_control_dropped);
    return 0;
  }
  const kc_detail_words words = control + cell;
  kc_detail_describe(words, site, index);
  words[kc_detail_cell_arrival] = arrival;
  words[kc_detail_cell_lot] = lot;
  words[kc_detail_cell_thinning] = thinning;
  words[kc_detail_cell_visit_thinning] = kc_detail_thinning(control + kc_detail_control_chunk_pool);
  kc_detail_help(control, kc_detail_help_keep_text, (kc_u64)site);
  if (!kc_detail_has_helper(control))
    kc_detail_swap(words + kc_detail_cell_older, kc_detail_swap(kc_detail_directory_entry(), cell) + 1);
  return cell;
}

// The clocks are read last, so that the stream's life leaves out the claims.
KC_DETAIL_FUNCTION kc_detail_stream kc_detail_enter(const char* site, kc_u32 index) {
  kc_detail_stream stream = {0, 0};
  const kc_detail_words control = kc_detail_control();
  if (!control) return stream;
  const kc_u64 lanes = kc_detail_lanes_here();
  kc_u32 cell =
      kc_detail_is_first(lanes) && kc_detail_is_sampled(index) ? kc_detail_take_cell(site, index) : 0;
  cell = kc_detail_from_first(lanes, cell);
  stream.outer = kc_detail_help(control, kc_detail_help_set_stream, kc_detail_handle_of(cell));
  // The epoch alone says that the thread is still being timed, by a stream further out.
  if (!cell && stream.outer) kc_detail_help(control, kc_detail_help_set_stream, stream.outer >> 32 << 32);
  if (!cell) return stream;

  *kc_detail_place_in(control + cell) = cell;
  const kc_u64 steady = KC_DETAIL_READ_STEADY(), cycles = KC_DETAIL_READ_CYCLES();
  if (kc_detail_is_first(lanes)) {
    kc_detail_set_long(control + cell + kc_detail_cell_steady_entry, steady);
    kc_detail_set_long(control + cell + kc_detail_cell_cycle_entry, cycles);
  }
  // The kernel must find its lanes together, as they were.
  stream.handle = kc_detail_handle_of(kc_detail_from_first(lanes, cell));
  return stream;
}

// Lanes may come here at different times. The last to come leave their readings.
KC_DETAIL_FUNCTION void kc_detail_leave(kc_detail_stream* stream) {
  const kc_detail_words control = kc_detail_control();
  const kc_u32 cell = kc_detail_cell_of(stream->handle);
  if (cell) {
    const kc_detail_words words = control + cell;
    kc_detail_await_barrier(words + kc_detail_cell_scratch);
    const kc_u64 steady = KC_DETAIL_READ_STEADY(), cycles = KC_DETAIL_READ_CYCLES();
    kc_detail_pass(control, cell, kc_detail_step_leave_kernel, 0, 0, 0, 0, cycles);
    if (kc_detail_is_first(kc_detail_lanes_here())) {
      kc_detail_set_long(words + kc_detail_cell_steady_exit, steady);
      kc_detail_set_long(words + kc_detail_cell_cycle_exit, cycles);
      kc_detail_publish(words + kc_detail_cell_tag, 1);
      kc_detail_help(control, kc_detail_help_finish, cell);
    }
  }
  if (control) kc_detail_help(control, kc_detail_help_set_stream, stream->outer);
}

// Whether this lane is running the stream of that cell.
KC_DETAIL_FUNCTION int kc_detail_is_own(kc_u32 cell) {
  const kc_detail_words words = kc_detail_control() + cell;
  return kc_detail_load(words + kc_detail_cell_identity) == kc_detail_identity() &&
         kc_detail_load(kc_detail_place_in(words)) != 0;
}

// The innermost stream that this lane is running, or 0.
KC_DETAIL_FUNCTION kc_u32 kc_detail_find_cell(void) {
  const kc_detail_words control = kc_detail_control();
  if (kc_detail_has_helper(control)) {
    const kc_u32 cell = kc_detail_cell_of(kc_detail_help(control, kc_detail_help_get_stream, 0));
    return cell && kc_detail_is_own(cell) ? cell : 0;
  }
  kc_u32 cell = kc_detail_load(kc_detail_directory_entry());
  while (cell && !kc_detail_is_own(cell)) {
    // Another sub-group may have entered its cell in the directory, and not yet have linked it.
    const kc_u32 older = kc_detail_load(control + cell + kc_detail_cell_older);
    if (older) cell = older - 1;
  }
  return cell;
}

#endif
