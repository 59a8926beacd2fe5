// Zones that not all work-items pass together. Each work-item gives two numbers: the cycles that it spent
// inside the zone "in", and those that it spent outside. A word for each work-group follows those.

#include <kclock/kclock.h>

ulong now(void) __asm__("llvm.readcyclecounter");

// Work-items in one vector spin together, so each counts only the time since another last did.
__attribute__((noinline)) uint spin(uint cycles, volatile global uint* latest) {
  const uint start = now();
  while ((uint)now() - start < cycles) {
  }
  const uint end = now();
  return min(end - start, end - atomic_xchg(latest, end));
}

#define LATEST (global uint*)(out + 2 * get_global_size(0) + get_group_id(0))
#define INSIDE out[2 * get_global_id(0)] += spin(20000, LATEST)
#define OUTSIDE out[2 * get_global_id(0) + 1] += spin(30000, LATEST)

kernel void guard(global ulong* out, uint n) {
  if (get_global_id(0) >= n) return;
  OUTSIDE;
  KC_BEGIN("in");
  INSIDE;
  KC_END("in");
  OUTSIDE;
}

kernel void sides(global ulong* out, uint n) {
  if (get_local_id(0) % 2 == 0) {
    KC_ZONE("other");
    OUTSIDE;
  } else {
    KC_ZONE("in");
    INSIDE;
  }
}

// A runtime could take all work-items through such a loop turn by turn.
kernel void leaving(global ulong* out, uint n) {
  OUTSIDE;
  KC_BEGIN("in");
  for (uint turn = 0; turn < n / 10; turn++) INSIDE;
  if (get_global_id(0) >= n) return;
  KC_END("in");
  OUTSIDE;
}

// The zone is open while the runtime turns from one work-item to the next.
kernel void across(global ulong* out, uint n) {
  OUTSIDE;
  KC_BEGIN("in");
  INSIDE;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint turn = 0; turn < n / 20; turn++) INSIDE;
  if (get_global_id(0) >= n) return;
  INSIDE;
  KC_END("in");
  OUTSIDE;
}

// Each turn has more work-items than the one before.
kernel void widening(global ulong* out, uint n) {
  for (uint width = 1; width <= get_local_size(0); width *= 4) {
    KC_ZONE("turn");
    if (get_local_id(0) < width) {
      KC_ZONE_WITH("in", width);
      INSIDE;
    }
  }
  OUTSIDE;
}
