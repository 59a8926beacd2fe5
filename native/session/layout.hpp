// Where a buffer's parts are, as src/records/header-buffer.ts says.
#pragma once

#include <array>

#include "../channel/messages.generated.hpp"
#include "memory.hpp"

namespace kclock {

inline uint64_t longAt(const uint32_t* words) {
  return uint64_t{words[1]} << 32 | words[0];
}

inline void setLong(uint32_t* words, uint64_t value) {
  words[0] = value;
  words[1] = value >> 32;
}

struct Pool {
  // Where the control words describe it.
  uint32_t at = 0;
  uint32_t first = 0, blockWords = 0, limit = 0;

  uint32_t block(uint32_t index) const { return first + index * blockWords; }
  uint32_t end() const { return block(limit); }
  bool has(uint32_t offset) const {
    return offset >= first && offset < end() && (offset - first) % blockWords == 0;
  }
};

struct Layout {
  Layout() = default;
  Layout(const wire::SessionOrders& orders, uint32_t cellWords)
      : cells{kc_detail_control_cell_pool, kc_detail_control_words, cellWords, orders.cells},
        nodes{kc_detail_control_node_pool, cells.end(), kc_detail_node_words, orders.nodes},
        chunks{kc_detail_control_chunk_pool, nodes.end(), kc_detail_chunk_words, orders.chunks},
        everyGroup(orders.everyGroup) {}

  uint64_t word(uint64_t index) const { return address + 4 * index; }
  std::array<Pool, 3> pools() const { return {cells, nodes, chunks}; }

  // The control words of an empty buffer.
  Words control() const {
    Words words(kc_detail_control_directory);
    setLong(&words[kc_detail_control_self], address);
    words[kc_detail_control_every_group] = everyGroup;
    words[kc_detail_control_keeps_visits] = chunks.limit > 0;
    for (const Pool& pool : pools()) {
      words[pool.at + kc_detail_pool_first] = pool.first;
      words[pool.at + kc_detail_pool_block_words] = pool.blockWords;
      words[pool.at + kc_detail_pool_limit] = pool.limit;
    }
    return words;
  }

  uint64_t address = 0;
  Pool cells, nodes, chunks;
  uint32_t everyGroup = 0;
};

}  // namespace kclock
