// The recorder's primitives on NVIDIA, in assembly, which nvcc and Clang take alike.

#ifndef KCLOCK_DETAIL_LANES_NVPTX_H
#define KCLOCK_DETAIL_LANES_NVPTX_H

#include "../clock/ptx-registers.h"

#define KC_DETAIL_GLOBAL

enum { kc_detail_most_lanes = 32 };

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

KC_DETAIL_FUNCTION kc_u32 kc_detail_swap(kc_u32* at, kc_u32 word) {
  KC_DETAIL_PTX volatile("atom.exch.b32 %0, [%1], %0;" : "+r"(word) : "l"(at) : "memory");
  return word;
}

// From Volta on, a warp may switch between the sides of a branch at any instruction.
KC_DETAIL_FUNCTION kc_u32 kc_detail_own_add(kc_u32* at, kc_u32 amount) {
  return kc_detail_add(at, amount);
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_own_swap(kc_u32* at, kc_u32 word) {
  return kc_detail_swap(at, word);
}

KC_DETAIL_FUNCTION void kc_detail_own_increase(kc_u32* at, kc_u64 amount) {
  KC_DETAIL_PTX volatile("red.add.u64 [%0], %1;" : : "l"(at), "l"(amount) : "memory");
}

// The host reads only after the kernel has ended.
KC_DETAIL_FUNCTION void kc_detail_publish(kc_u32* at, kc_u32 word) {
  *at = word;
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
