// What each marker does to the tree. A step takes a lane's innermost open zone, and gives the next.
//
// Every lane has its own place in the tree, so the sides of a branch cannot disturb each other. The places
// are in the cell and not in registers, since `KC_ZONE_ANY` is passed no context.

#ifndef KCLOCK_DETAIL_ZONES_STEPS_H
#define KCLOCK_DETAIL_ZONES_STEPS_H

#include "../where/where.h"
#include "nodes.h"

#if KC_HAS_IDS
#define KC_DETAIL_ID(id, otherwise) id
#else
#define KC_DETAIL_ID(id, otherwise) otherwise
#endif

// The letters of the sites' texts, and two for the ends of scopes.
enum {
  kc_detail_step_zone = 'z',
  kc_detail_step_begin_zone = 'b',
  kc_detail_step_end_zone = 'e',
  kc_detail_step_mark = 'm',
  kc_detail_step_leave_zone = 'Z',
  kc_detail_step_leave_kernel = 'K'
};

typedef struct {
  int kind, has_payload;
  kc_u64 site;
  kc_u32 name, payload;
} kc_detail_marker;

// The node that a `KC_END` or the end of a scope ends, or the root.
KC_DETAIL_FUNCTION kc_u32 kc_detail_find_open(kc_detail_tree tree, kc_u32 node, kc_detail_marker marker) {
  while (node > tree.root && (marker.name ? tree.control[node + kc_detail_node_name] != marker.name
                                          : kc_detail_site_of(tree, node) != marker.site))
    node = kc_detail_parent(tree, node);
  return node;
}

// The clock is read last, so that the zone leaves out the search for its node.
KC_DETAIL_FUNCTION void kc_detail_visit(kc_detail_tree tree, kc_detail_words node, kc_detail_marker marker,
                                        int is_repeat) {
  kc_u32 flags = node[kc_detail_node_flags];
  const int is_join = !is_repeat && (flags & kc_detail_flag_open);
  if (is_repeat) {
    flags |= kc_detail_flag_repeated;
    node[kc_detail_node_crossed] = node[kc_detail_node_crossed] | 1;
  } else if (!is_join) {
    flags = kc_detail_logs_next_visit(tree, node) ? kc_detail_flag_logged : 0;
  }
  kc_detail_own_increase(node + kc_detail_node_count, 1);
  const kc_u32 depth = is_repeat ? node[kc_detail_node_depth] + 1 : 1;
  kc_detail_words event = KC_DETAIL_NULL;
  if (flags & kc_detail_flag_logged) event = kc_detail_claim_events(tree, marker.has_payload ? 2 : 1);
  if (event && marker.has_payload) {
    kc_detail_put_event(event, kc_detail_event_payload, node, marker.payload);
    event += 2;
  }
  const kc_u64 now = kc_detail_now();
  if (event) kc_detail_put_event(event, is_join ? kc_detail_event_join : kc_detail_event_begin, node, now);
  if (marker.kind != kc_detail_step_mark) kc_detail_occupy(node, flags, depth, now);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_begin(kc_detail_tree tree, kc_u32 place, kc_detail_marker marker) {
  kc_u32 node = kc_detail_find_child(tree, place, marker.site);
  const kc_u32 open = !node && marker.name ? kc_detail_find_open(tree, place, marker) : 0;
  const int is_repeat = open > tree.root;
  if (is_repeat) {
    node = open;
  } else if (!node) {
    kc_detail_help(tree.control, kc_detail_help_keep_text, marker.site);
    node = kc_detail_add_child(tree, place, marker.site, marker.name);
  }
  if (!node) return place;
  kc_detail_visit(tree, tree.control + node, marker, is_repeat);
  return is_repeat || marker.kind == kc_detail_step_mark ? place : node;
}

// The zones that began inside `ended` and outlast it go on under its parent, from the outermost inwards.
KC_DETAIL_FUNCTION kc_u32 kc_detail_carry_on(kc_detail_tree tree, kc_u32 place, kc_u32 ended, kc_u64 now) {
  kc_u32 next = kc_detail_parent(tree, ended);
  for (kc_u32 outer = ended, distance = 1; outer != place; distance++) {
    kc_u32 inner = place;
    while (kc_detail_parent(tree, inner) != outer) inner = kc_detail_parent(tree, inner);
    const kc_detail_words node = tree.control + inner;
    const kc_u64 site = kc_detail_site_of(tree, inner);
    node[kc_detail_node_crossed] = node[kc_detail_node_crossed] | (distance < 32 ? 1u << distance : 1);
    kc_detail_vacate(node, now);
    kc_u32 heir = kc_detail_find_child(tree, next, site);
    if (!heir) heir = kc_detail_add_child(tree, next, site, node[kc_detail_node_name]);
    if (heir) {
      kc_detail_occupy(tree.control + heir, node[kc_detail_node_flags], node[kc_detail_node_depth], now);
      next = heir;
    }
    outer = inner;
  }
  return next;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_end(kc_detail_tree tree, kc_u32 place, kc_u32 ended, kc_u64 now) {
  const kc_detail_words node = tree.control + ended;
  kc_detail_log_end(tree, node, now);
  if (node[kc_detail_node_depth] > 1) {
    kc_detail_occupy(node, node[kc_detail_node_flags], node[kc_detail_node_depth] - 1, now);
    return place;
  }
  kc_detail_vacate(node, now);
  return kc_detail_carry_on(tree, place, ended, now);
}

KC_DETAIL_FUNCTION void kc_detail_end_all(kc_detail_tree tree, kc_u32 place, kc_u64 now) {
  for (; place > tree.root; place = kc_detail_parent(tree, place)) {
    const kc_detail_words node = tree.control + place;
    if (node[kc_detail_node_flags] & kc_detail_flag_repeated) node[kc_detail_node_is_unended] = 1;
#ifdef KC_DETAIL_CPU
    // Only `longjmp` leaves a scope open. As one that overlaps itself, it holds none of the later zones.
    if (!node[kc_detail_node_name]) {
      node[kc_detail_node_is_unended] = 1;
      node[kc_detail_node_crossed] = node[kc_detail_node_crossed] | 1;
    }
#endif
    kc_detail_log_end(tree, node, now);
    kc_detail_vacate(node, now);
  }
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_step(kc_detail_tree tree, kc_u32 place, kc_detail_marker marker,
                                         kc_u64 now) {
  if (marker.kind == kc_detail_step_leave_kernel) {
    kc_detail_end_all(tree, place, now);
    return 0;
  }
  if (marker.kind == kc_detail_step_end_zone || marker.kind == kc_detail_step_leave_zone) {
    const kc_u32 ended = kc_detail_find_open(tree, place, marker);
    if (ended > tree.root) return kc_detail_end(tree, place, ended, now);
    if (marker.kind == kc_detail_step_leave_zone) return place;
    // A `KC_END` without a partner is counted as a mark is, for kclock to name.
    marker.kind = kc_detail_step_mark;
    marker.name = 0;
  }
  return kc_detail_begin(tree, place, marker);
}

KC_DETAIL_FUNCTION kc_detail_words kc_detail_place_in(kc_detail_words cell) {
  return cell + kc_detail_cell_lanes + KC_DETAIL_ID(kc_lane_id(), 0) % kc_detail_most_lanes;
}

// On a GPU a call takes registers beyond all that its caller holds: in test/inputs/zones/cost.cu, about 30
// more than inlining. Elsewhere one copy keeps the code small.
#if defined(__CUDACC_DEBUG__) || \
    (defined(__clang__) &&       \
     !(defined(__OPTIMIZE__) && (defined(KC_DETAIL_NVPTX) || defined(KC_DETAIL_AMDGCN))))
#define KC_DETAIL_PASSING static __attribute__((noinline, __unused__)) KC_DETAIL_ANYWHERE
#else
#define KC_DETAIL_PASSING KC_DETAIL_FUNCTION
#endif

// Takes the step once for each set of lanes that are at one marker and in one place. A compiler may have
// merged the sides of a branch, so lanes that run together need not be. Says whether this lane has moved.
KC_DETAIL_PASSING int kc_detail_pass(kc_detail_words control, kc_u32 cell, int kind, kc_u64 site, kc_u32 name,
                                     int has_payload, kc_u32 payload, kc_u64 now) {
  const kc_detail_marker marker = {kind, has_payload, site, name, payload};
  const kc_detail_words own = kc_detail_place_in(control + cell);
  const kc_u32 place = *own, which = (kc_u32)site ^ (kc_u32)kind << 24;
  if (place == 0) return 0;
  for (;;) {
    const kc_u64 lanes = kc_detail_lanes_here();
    const int is_apart =
        ((kc_detail_from_first(lanes, place) ^ place) | (kc_detail_from_first(lanes, which) ^ which)) != 0;
    // A compiler cannot compute addresses from this before a loop, and then hold them in registers.
    const kc_u32 root = kc_detail_from_first(lanes, cell);
    const kc_detail_tree tree = {control, control + root, root};
    kc_u32 next = kc_detail_is_first(lanes) ? kc_detail_step(tree, place, marker, now) : 0;
    next = kc_detail_from_first(lanes, next);
    if (is_apart) continue;
    *own = next;
    return next != place;
  }
}

#endif
