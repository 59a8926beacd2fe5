// The recorder behind the zone macros, the same for every language and processor.

#ifndef KCLOCK_DETAIL_ZONES_RECORDER_H
#define KCLOCK_DETAIL_ZONES_RECORDER_H

#include "stream.h"

// An open scope. Its handle is 0 if it is not recorded.
typedef struct {
  kc_u64 handle;
  const char* site;
} kc_detail_zone;

// FNV-1a, and never 0. An optimiser computes it from the literal.
KC_DETAIL_FUNCTION kc_u32 kc_detail_hash(const char* text, unsigned bytes) {
  kc_u32 hash = 2166136261u;
  for (unsigned at = 0; at != bytes; at++) hash = (hash ^ (unsigned char)text[at]) * 16777619u;
  return hash ? hash : 1;
}

KC_DETAIL_FUNCTION void kc_detail_raise_flag(kc_u32 flag_at) {
  const kc_detail_words control = kc_detail_control();
  if (control && kc_detail_load(control + flag_at) == 0) kc_detail_swap(control + flag_at, 1);
}

// 0 unless this thread may record in the stream. Threads of a parallel region can name one that is not
// theirs.
KC_DETAIL_FUNCTION kc_u32 kc_detail_cell_for_zone(const kc_detail_stream* stream) {
#ifdef KC_DETAIL_OPENMP
  if (!stream) {
    kc_detail_raise_flag(kc_detail_control_foreign_zones);
    return 0;
  }
#endif
  const kc_u32 cell = kc_detail_cell_of(stream->handle);
  if (!KC_DETAIL_IS_RUN || !cell || kc_detail_is_own(cell)) return cell;
  kc_detail_raise_flag(kc_detail_control_shared_zones);
  return 0;
}

// An end reads the clock first, so that its zone leaves out the search for its node.
KC_DETAIL_FUNCTION int kc_detail_pass_marker(kc_u32 cell, int kind, const char* site, kc_u32 name,
                                             int has_payload, kc_u32 payload) {
  if (!cell) return 0;
  const kc_detail_words control = kc_detail_control();
  kc_detail_await_barrier(control + cell + kc_detail_cell_scratch);
  const int is_end = kind == kc_detail_step_end_zone || kind == kc_detail_step_leave_zone;
  const kc_u64 now = is_end ? kc_detail_now() : 0;
  return kc_detail_pass(control, cell, kind, (kc_u64)site, name, has_payload, payload, now);
}

// The site's name is so many bytes of its text.
KC_DETAIL_FUNCTION void kc_detail_instant(const kc_detail_stream* stream, int kind, const char* site,
                                          unsigned name_at, unsigned name_bytes, int has_payload,
                                          kc_u32 payload) {
  const kc_u32 name = kind == kc_detail_step_mark ? 0 : kc_detail_hash(site + name_at, name_bytes);
  kc_detail_pass_marker(kc_detail_cell_for_zone(stream), kind, site, name, has_payload, payload);
}

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_open_in(kc_u32 cell, const char* site, int has_payload,
                                                    kc_u32 payload) {
  const int has_begun = kc_detail_pass_marker(cell, kc_detail_step_zone, site, 0, has_payload, payload);
  const kc_detail_zone zone = {kc_detail_handle_of(has_begun ? cell : 0), site};
  return zone;
}

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_open(const kc_detail_stream* stream, const char* site,
                                                 int has_payload, kc_u32 payload) {
  return kc_detail_open_in(kc_detail_cell_for_zone(stream), site, has_payload, payload);
}

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_open_loose(const char* site) {
  const kc_detail_words control = kc_detail_control();
  if (!control || !kc_detail_is_sampled(0)) return kc_detail_open_in(0, site, 0, 0);
  const kc_u64 lanes = kc_detail_lanes_here();
  const kc_u32 cell = kc_detail_find_cell();
  if (!cell && kc_detail_is_first(lanes)) {
    kc_detail_count_one(control + kc_detail_control_orphans);
    kc_detail_swap(control + kc_detail_control_orphan_site, (kc_u32)(kc_u64)site);
    kc_detail_swap(control + kc_detail_control_orphan_site + 1, (kc_u32)((kc_u64)site >> 32));
  }
  // The search must not part the lanes.
  (void)kc_detail_from_first(lanes, 0);
  return kc_detail_open_in(cell, site, 0, 0);
}

KC_DETAIL_FUNCTION void kc_detail_close(kc_detail_zone* zone) {
  kc_detail_pass_marker(kc_detail_cell_of(zone->handle), kc_detail_step_leave_zone, zone->site, 0, 0, 0);
}

#endif
