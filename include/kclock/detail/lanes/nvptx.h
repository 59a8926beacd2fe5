// The recorder's primitives on NVIDIA, in assembly, which nvcc and Clang take alike.

#ifndef KCLOCK_DETAIL_LANES_NVPTX_H
#define KCLOCK_DETAIL_LANES_NVPTX_H

#include "../clock/ptx-registers.h"

#define KC_DETAIL_RESERVES
#define KC_DETAIL_GLOBAL

typedef kc_u32 kc_detail_time;
enum { kc_detail_slot_words = 4 };

KC_DETAIL_FUNCTION kc_u64 kc_detail_lanes_here(void) {
  kc_u32 lanes;
  KC_DETAIL_PTX volatile("activemask.b32 %0;" : "=r"(lanes));
  return lanes;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_count(kc_u64 lanes) {
  kc_u32 count;
  KC_DETAIL_PTX("popc.b32 %0, %1;" : "=r"(count) : "r"((kc_u32)lanes));
  return count;
}

KC_DETAIL_FUNCTION int kc_detail_is_first(kc_u64 lanes) {
  return ((kc_u32)lanes & kc_detail_ptx_lanemask_lt()) == 0;
}

// The barrier brings the lanes together again, and orders the first one's stores before the others'.
KC_DETAIL_FUNCTION kc_u32 kc_detail_from_first(kc_u64 lanes, kc_u32 word) {
  const kc_u32 first = kc_detail_count((lanes - 1) & ~lanes);
  KC_DETAIL_PTX volatile("bar.warp.sync %2; shfl.sync.idx.b32 %0, %0, %1, 31, %2;"
                         : "+r"(word)
                         : "r"(first), "r"((kc_u32)lanes)
                         : "memory");
  return word;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_load(const kc_u32* at) {
  return *(const volatile kc_u32*)at;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_add(kc_u32* at, kc_u32 amount) {
  KC_DETAIL_PTX volatile("atom.add.u32 %0, [%1], %0;" : "+r"(amount) : "l"(at) : "memory");
  return amount;
}

KC_DETAIL_FUNCTION void kc_detail_raise(kc_u32* at, kc_u32 word) {
  KC_DETAIL_PTX volatile("red.max.u32 [%0], %1;" : : "l"(at), "r"(word) : "memory");
}

KC_DETAIL_FUNCTION kc_u64 kc_detail_swap(kc_u32* at, kc_u64 words) {
  KC_DETAIL_PTX volatile("atom.exch.b64 %0, [%1], %0;" : "+l"(words) : "l"(at) : "memory");
  return words;
}

// The host reads only after the kernel has ended.
KC_DETAIL_FUNCTION void kc_detail_publish(kc_u32* at, kc_u32 word) {
  *at = word;
}

// The high word of a negative `next` is all ones, so one logic instruction tests the bound and the lane.
KC_DETAIL_FUNCTION kc_u32 kc_detail_objection(kc_u64 next) {
  return ((kc_u32)kc_detail_lanes_here() & kc_detail_ptx_lanemask_lt()) | ~(kc_u32)(next >> 32);
}

KC_DETAIL_FUNCTION void kc_detail_put(kc_u32* end, kc_u64 next, kc_u64 site, kc_u32 first, kc_u32 second) {
  KC_DETAIL_PTX volatile(
      "{\n\t"
      ".reg .pred writes;\n\t"
      ".reg .b64 at;\n\t"
      ".reg .b32 low, high;\n\t"
      "setp.eq.u32 writes, %0, 0;\n\t"
      "mad.wide.s32 at, %2, 16, %1;\n\t"
      "mov.b64 {low, high}, %3;\n\t"
      "@writes st.v4.u32 [at], {low, high, %4, %5};\n\t"
      "}"
      :
      : "r"(kc_detail_objection(next)), "l"(end), "r"((kc_u32)next), "l"(site), "r"(first), "r"(second));
}

// The clock may be read before a barrier has opened, but memory may not be written. So one word goes ahead.
KC_DETAIL_FUNCTION void kc_detail_put_time(kc_u32* end, kc_u64 next, kc_u64 site) {
  KC_DETAIL_PTX volatile(
      "{\n\t"
      ".reg .pred writes;\n\t"
      ".reg .b64 at;\n\t"
      ".reg .b32 low, high, now;\n\t"
      "setp.eq.u32 writes, %0, 0;\n\t"
      "mad.wide.s32 at, %2, 16, %1;\n\t"
      "mov.b64 {low, high}, %3;\n\t"
      "@writes st.volatile.u32 [at], low;\n\t"
      "mov.u32 now, %%clock;\n\t"
      "@writes st.v4.u32 [at], {low, high, now, now};\n\t"
      "}"
      :
      : "r"(kc_detail_objection(next)), "l"(end), "r"((kc_u32)next), "l"(site)
      : "memory");
}

KC_DETAIL_FUNCTION void kc_detail_fence(void) {
  KC_DETAIL_PTX volatile("" : : : "memory");
}

// Empty assembly leaves nothing in the PTX, and ptxas would move the work again. So the word goes through an
// atomic that never runs, since no launch has the last number.
KC_DETAIL_FUNCTION kc_u32 kc_detail_keep_word(kc_u32 word) {
  KC_DETAIL_PTX volatile(
      "{\n\t"
      ".reg .pred never;\n\t"
      "setp.eq.s64 never, %1, -1;\n\t"
      "@never atom.exch.b32 %0, [%1], %0;\n\t"
      "}"
      : "+r"(word)
      : "l"(kc_detail_ptx_gridid()));
  return word;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_owner(void) {
  return (kc_u32)kc_detail_ptx_gridid();
}

#endif
