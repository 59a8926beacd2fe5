// A stream's tree of totals, and under `--timeline` its events. One lane calls these.

#ifndef KCLOCK_DETAIL_ZONES_NODES_H
#define KCLOCK_DETAIL_ZONES_NODES_H

#include "pools.h"
#include "zone-clock.h"

// The cell is the root. It lies before every node, so a walk upwards goes on while it is beyond that.
typedef struct {
  kc_detail_words control, cell;
  kc_u32 root;
} kc_detail_tree;

KC_DETAIL_FUNCTION kc_u32 kc_detail_parent(kc_detail_tree tree, kc_u32 node) {
  return tree.control[node + kc_detail_node_parent];
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_site_of(kc_detail_tree tree, kc_u32 node) {
  return kc_detail_long_at(tree.control + node + kc_detail_node_site);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_number_of(kc_detail_words node) {
  return node[kc_detail_node_numbers] & 0xffff;
}

KC_DETAIL_FUNCTION kc_detail_words kc_detail_bucket(kc_detail_tree tree, kc_u32 parent, kc_u64 site) {
  const kc_u32 lot = kc_detail_lot(parent + (kc_u32)site);
  return tree.cell + kc_detail_cell_buckets + (lot >> (32 - kc_detail_bucket_bits));
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_find_child(kc_detail_tree tree, kc_u32 parent, kc_u64 site) {
  kc_u32 node = *kc_detail_bucket(tree, parent, site);
  while (node && (kc_detail_parent(tree, node) != parent || kc_detail_site_of(tree, node) != site))
    node = tree.control[node + kc_detail_node_next];
  return node;
}

// 0 if there is no room.
KC_DETAIL_FUNCTION kc_u32 kc_detail_add_child(kc_detail_tree tree, kc_u32 parent, kc_u64 site, kc_u32 name) {
  const int is_crowded = tree.cell[kc_detail_cell_nodes] >= kc_detail_most_nodes;
  const kc_u32 child = is_crowded ? 0 : kc_detail_claim(tree.control, kc_detail_control_node_pool);
  if (!child) {
    tree.cell[is_crowded ? kc_detail_cell_is_crowded : kc_detail_cell_is_starved] = 1;
    return 0;
  }
  const kc_detail_words node = tree.control + child;
  const kc_u32 above = parent > tree.root ? kc_detail_number_of(tree.control + parent) : 0;
  kc_detail_set_long(node + kc_detail_node_site, site);
  node[kc_detail_node_parent] = parent;
  node[kc_detail_node_name] = name;
  node[kc_detail_node_numbers] = above << 16 | (kc_detail_own_add(tree.cell + kc_detail_cell_nodes, 1) + 1);
  node[kc_detail_node_next] = kc_detail_own_swap(kc_detail_bucket(tree, parent, site), child);
  return child;
}

// Counts the time since the node's last begin or end. So lanes that leave it one after another add only what
// the earlier ones did not, and visits that overlap need no record of their begins.
KC_DETAIL_FUNCTION void kc_detail_settle(kc_detail_words node, kc_u64 now) {
  const kc_u64 ticks = kc_detail_ticks_between(kc_detail_long_at(node + kc_detail_node_since), now);
  if (ticks == 0) return;
  kc_detail_set_long(node + kc_detail_node_since, now);
  kc_detail_own_increase(node + kc_detail_node_total, ticks * node[kc_detail_node_depth]);
}

KC_DETAIL_FUNCTION void kc_detail_occupy(kc_detail_words node, kc_u32 flags, kc_u32 depth, kc_u64 now) {
  if (node[kc_detail_node_flags] & kc_detail_flag_open) kc_detail_settle(node, now);
  kc_detail_set_long(node + kc_detail_node_since, now);
  node[kc_detail_node_flags] = flags | kc_detail_flag_open;
  node[kc_detail_node_depth] = depth;
}

KC_DETAIL_FUNCTION void kc_detail_vacate(kc_detail_words node, kc_u64 now) {
  kc_detail_settle(node, now);
  node[kc_detail_node_flags] = node[kc_detail_node_flags] & ~(kc_u32)kc_detail_flag_open;
}

// A thinning. After a lost event the later ones could not be paired, so the stream writes no more.
enum { kc_detail_log_is_full = 32 };

// Room for so many events in a row, or null.
KC_DETAIL_FUNCTION kc_detail_words kc_detail_claim_events(kc_detail_tree tree, kc_u32 count) {
  const kc_u32 room = (kc_detail_chunk_words - kc_detail_chunk_events) / 2;
  if (tree.cell[kc_detail_cell_visit_thinning] == kc_detail_log_is_full) return KC_DETAIL_NULL;
  kc_u32 chunk = tree.cell[kc_detail_cell_chunks];
  const kc_u32 used = chunk ? kc_detail_own_add(tree.control + chunk + kc_detail_chunk_used, count) : room;
  if (used + count <= room) return tree.control + chunk + kc_detail_chunk_events + 2 * used;
  chunk = kc_detail_claim(tree.control, kc_detail_control_chunk_pool);
  tree.cell[kc_detail_cell_visit_thinning] =
      chunk ? kc_detail_thinning(tree.control + kc_detail_control_chunk_pool) : (kc_u32)kc_detail_log_is_full;
  if (!chunk) return KC_DETAIL_NULL;
  tree.control[chunk + kc_detail_chunk_used] = count;
  tree.control[chunk + kc_detail_chunk_older] = kc_detail_own_swap(tree.cell + kc_detail_cell_chunks, chunk);
  return tree.control + chunk + kc_detail_chunk_events;
}

KC_DETAIL_FUNCTION void kc_detail_put_event(kc_detail_words event, kc_u32 kind, kc_detail_words node,
                                            kc_u64 value) {
  event[0] = (kc_u32)value;
  event[1] = ((kc_u32)(value >> 32) & 0xffff) | kc_detail_number_of(node) << kc_detail_event_bits_node |
             kind << kc_detail_event_bits_kind;
}

KC_DETAIL_FUNCTION int kc_detail_logs_next_visit(kc_detail_tree tree, kc_detail_words node) {
  if (!tree.control[kc_detail_control_keeps_visits]) return 0;
  const kc_u32 lot = kc_detail_lot(node[kc_detail_node_count] + tree.cell[kc_detail_cell_arrival]);
  return kc_detail_wins(lot, tree.cell[kc_detail_cell_visit_thinning]);
}

KC_DETAIL_FUNCTION void kc_detail_log_end(kc_detail_tree tree, kc_detail_words node, kc_u64 now) {
  if (!(node[kc_detail_node_flags] & kc_detail_flag_logged)) return;
  const kc_detail_words event = kc_detail_claim_events(tree, 1);
  if (event) kc_detail_put_event(event, kc_detail_event_end, node, now);
}

#endif
