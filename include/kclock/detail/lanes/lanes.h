// All that the recorder needs of a processor, besides its clocks and ids. Each file defines:
//
//   KC_DETAIL_GLOBAL                    the address space of the buffer
//   kc_detail_lanes_here()              the lanes that are running this together
//   kc_detail_is_first(lanes)           whether this is the lowest of them
//   kc_detail_from_first(lanes, word)   that lane's value
//   kc_detail_most_lanes                the most that a sub-group can have
//   kc_detail_load, _add, _swap         relaxed atomics on a word
//   kc_detail_publish(at, word)         a store that the host cannot see before the earlier ones
//   kc_detail_fence()                   keeps loads and stores on their side of a clock read
//   kc_detail_keep_word(word)           the word, which must be ready here, and is new to the compiler after
//   kc_detail_owner()                   a cell's `owner`
//
// On words that only one sub-group touches, these need be atomic only where its branches run at once:
//
//   kc_detail_own_add, _own_swap        as above
//   kc_detail_own_increase(at, amount)  adds to two words

#ifndef KCLOCK_DETAIL_LANES_H
#define KCLOCK_DETAIL_LANES_H

#include "../clock/processor.h"

#if defined(KC_DETAIL_NVPTX)
#include "nvptx.h"
#elif defined(KC_DETAIL_AMDGCN)
#include "amdgcn.h"
#elif defined(KC_DETAIL_SPIR)
#include "spir.h"
#else
#include "cpu.h"
#endif

#endif
