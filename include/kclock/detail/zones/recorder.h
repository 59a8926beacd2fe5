// The recorder behind the zone macros, the same for every language and processor.
//
// Every lane counts the records, and the lowest of those that are still running writes them. A zone takes its
// slot as it begins. So lanes that return from inside it write only where the others will, and the last to
// leave stands.

#ifndef KCLOCK_DETAIL_ZONES_RECORDER_H
#define KCLOCK_DETAIL_ZONES_RECORDER_H

#include "stream.h"

typedef struct {
  kc_detail_words end;
  kc_u64 slot;
  kc_u64 site;
  kc_detail_time begin;
} kc_detail_zone;

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_take_slot(kc_detail_stream* stream, kc_u64 site) {
#ifndef KC_DETAIL_RESERVES
  if (stream->next == 0 && stream->cell < kc_detail_no_room) kc_detail_extend(stream);
#endif
  const kc_detail_zone zone = {stream->end, stream->next++, site, 0};
  return zone;
}

KC_DETAIL_FUNCTION void kc_detail_note_foreign_zone(void) {
  const kc_detail_words control = kc_detail_control();
  if (control && kc_detail_load(control + kc_detail_control_foreign_zones) == 0)
    kc_detail_add(control + kc_detail_control_foreign_zones, 1);
}

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_prepare(kc_detail_stream* stream, const char* site,
                                                    int has_payload, kc_u32 payload) {
  kc_detail_zone zone;
  __builtin_memset(&zone, 0, sizeof zone);
#ifdef KC_DETAIL_OPENMP
  if (!stream) {
    kc_detail_note_foreign_zone();
    return zone;
  }
#endif
  if (has_payload) {
    zone = kc_detail_take_slot(stream, kc_detail_payload_site);
    kc_detail_put(zone.end, zone.slot, zone.site, payload, 0);
  }
  return kc_detail_take_slot(stream, (kc_u64)site);
}

KC_DETAIL_FUNCTION kc_detail_zone kc_detail_open(kc_detail_zone zone) {
  zone.begin = kc_detail_now();
  return zone;
}

KC_DETAIL_FUNCTION void kc_detail_close(kc_detail_zone* zone) {
  const kc_detail_time end = kc_detail_now();
  kc_detail_put(zone->end, zone->slot, zone->site, zone->begin, end);
}

KC_DETAIL_FUNCTION void kc_detail_instant(kc_detail_zone zone) {
#ifdef KC_DETAIL_NVPTX
  kc_detail_put_time(zone.end, zone.slot, zone.site);
#else
  const kc_detail_time now = kc_detail_now();
  kc_detail_put(zone.end, zone.slot, zone.site, now, now);
#endif
}

// A zone that knows no stream takes a cell of its own. The host finds its stream by the ids and the time.
typedef struct {
  const char* site;
  kc_u64 begin;
} kc_detail_loose_zone;

KC_DETAIL_FUNCTION kc_detail_loose_zone kc_detail_open_loose(const char* site) {
  kc_detail_fence();
  const kc_detail_loose_zone zone = {site, KC_DETAIL_READ_CYCLES()};
  kc_detail_fence();
  return zone;
}

KC_DETAIL_FUNCTION void kc_detail_close_loose(kc_detail_loose_zone* zone) {
  kc_detail_fence();
  const kc_u64 cycles = KC_DETAIL_READ_CYCLES();
  if (!kc_detail_control() || !kc_detail_is_sampled(0) || !kc_detail_is_first(kc_detail_lanes_here())) return;
  const kc_u32 cell = kc_detail_claim_cell();
  if (cell == kc_detail_no_room) return;
  const kc_detail_words words = kc_detail_cell_at(cell);
  kc_detail_describe(words, zone->site, 0);
  kc_detail_set_long(words + kc_detail_cell_cycle_entry, zone->begin);
  kc_detail_set_long(words + kc_detail_cell_cycle_exit, cycles);
  kc_detail_publish(words + kc_detail_cell_tag, kc_detail_kind_loose_zone);
}

#endif
