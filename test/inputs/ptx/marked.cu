// Zones in code that optimisers rearrange. Only sleeping takes time in the interpreter, so all times are
// known.

#include <kclock/kclock.h>

#define KERNEL extern "C" KC_DETAIL_ENTRY void
#define INLINE static KC_DETAIL_DEVICE inline __attribute__((always_inline))
#define APART static KC_DETAIL_DEVICE __attribute__((noinline))
#define SLEEP(ns) asm volatile("nanosleep.u32 %0;" ::"r"(ns) : "memory")

KERNEL unrolled(unsigned* out, unsigned turns) {
  KC_ZONE("all");
#pragma unroll 4
  for (unsigned turn = 0; turn < turns; turn++) {
    KC_ZONE_WITH("turn", turn);
    SLEEP(10);
    KC_BEGIN("store");
    out[turn] = turn;
    SLEEP(1);
    KC_END("store");
  }
}

// The test is in the middle, so rotation copies the start of the zone.
KERNEL rotated(unsigned* out, unsigned turns) {
  for (unsigned turn = 0;; turn++) {
    KC_ZONE("turn");
    if (turn >= turns) break;
    KC_ZONE("work");
    out[turn] = turn;
    SLEEP(10);
  }
  SLEEP(1000);
}

KERNEL leaving(unsigned* out, unsigned turns) {
  KC_BEGIN("search");
  for (unsigned turn = 0; turn < turns; turn++) {
    KC_BEGIN("turn");
    SLEEP(1);
    if (turn % 3 == 1) continue;
    if (out[turn] == 595) return;
    {
      KC_ZONE("work");
      SLEEP(10);
    }
    KC_END("turn");
  }
  KC_END("search");
  SLEEP(1000);
}

INLINE void stage(unsigned ns) {
  KC_ZONE("stage");
  SLEEP(ns);
}

// The two sides have one start and one tail, which invites merging them; and the same test follows again.
KERNEL sides(unsigned* out, unsigned turns) {
  const unsigned thread = kc_detail_ptx_tid_x();
  if (thread < 32) {
    KC_ZONE("left");
    stage(turns);
  } else {
    KC_ZONE("right");
    stage(2 * turns);
  }
  KC_ZONE("joined");
  if (thread < 32) out[thread] = turns;
  SLEEP(1);
}

template <unsigned ns>
APART void helper() {
  KC_ZONE("helper");
  stage(ns);
}

KC_DETAIL_ANYWHERE inline unsigned twice(unsigned value) {
  KC_ZONE("twice");
  return 2 * value;
}

KERNEL helpers(unsigned* out, unsigned turns) {
  helper<1>();
  const auto lambda = [&] {
    KC_ZONE("lambda");
    helper<10>();
    out[0] = twice(turns);
  };
  lambda();
  KC_ZONE_ANY("any");
  SLEEP(100);
}

#define TEN(text) text text text text text text text text text text

KERNEL named() {
  KC_ZONE("größe \"%0\" {$1}\\\n;");
  KC_ZONE(TEN("thirty-five bytes, ten times over. "));
  KC_ZONE("");
}
