#include "host-pools.hpp"

#include <algorithm>

namespace kclock {
namespace {

template <typename Word>
Word load(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

void store(uint32_t& word, uint32_t value) {
  __atomic_store_n(&word, value, __ATOMIC_RELEASE);
}

template <typename Word>
bool replace(Word& word, Word& expected, Word value) {
  return __atomic_compare_exchange_n(&word, &expected, value, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// The count of changes keeps a slow thread from taking a list for unchanged because its first block is back.
uint64_t withFirst(uint64_t list, uint32_t block) {
  return ((list >> 32) + 1) << 32 | block;
}

}  // namespace

// No block is smaller than a node. A link is not in its block, since it may be read after that was claimed.
uint32_t& HostPools::link(uint32_t block) const {
  return control_[control_[kc_detail_control_links] + block / kc_detail_node_words];
}

uint64_t* HostPools::freeList(uint32_t pool) const {
  return reinterpret_cast<uint64_t*>(control_ + pool + kc_detail_pool_free_list);
}

uint32_t HostPools::claim(uint32_t pool) {
  uint32_t* const words = control_ + pool;
  for (uint64_t list = load(*freeList(pool)); const auto block = static_cast<uint32_t>(list);) {
    if (!replace(*freeList(pool), list, withFirst(list, load(link(block))))) continue;
    __atomic_fetch_sub(words + kc_detail_pool_freed, 1, __ATOMIC_RELAXED);
    return block;
  }
  for (uint32_t index = load(words[kc_detail_pool_cursor]); index < words[kc_detail_pool_limit];) {
    if (replace(words[kc_detail_pool_cursor], index, index + 1))
      return words[kc_detail_pool_first] + index * words[kc_detail_pool_block_words];
  }
  return 0;
}

void HostPools::finish(uint32_t cell) {
  uint32_t first = load(control_[kc_detail_control_finished]);
  do {
    store(link(cell), first);
  } while (!replace(control_[kc_detail_control_finished], first, cell));
}

uint32_t HostPools::used(uint32_t pool) const {
  const uint32_t freed = load(control_[pool + kc_detail_pool_freed]);
  return load(control_[pool + kc_detail_pool_cursor]) - freed;
}

bool HostPools::isPressed() const {
  for (const uint32_t pool :
       {kc_detail_control_cell_pool, kc_detail_control_node_pool, kc_detail_control_chunk_pool}) {
    if (used(pool) >= load(control_[pool + kc_detail_pool_drain_at]))
      return load(control_[kc_detail_control_finished]) != 0;
  }
  return false;
}

Words HostPools::takeFinished(uint32_t drain) {
  Words cells;
  for (uint32_t cell = __atomic_exchange_n(control_ + kc_detail_control_finished, 0, __ATOMIC_ACQ_REL); cell;
       cell = load(link(cell))) {
    control_[cell + kc_detail_cell_drain] = drain;
    cells.push_back(cell);
  }
  std::reverse(cells.begin(), cells.end());
  return cells;
}

// A cell's tag is cleared first, so that a death in the midst of this leaves no half of a complete cell.
void HostPools::release(const Layout& layout, const Words& blocks) {
  for (const uint32_t block : blocks) {
    const Pool& pool = block < layout.nodes.first    ? layout.cells
                       : block < layout.chunks.first ? layout.nodes
                                                     : layout.chunks;
    __atomic_exchange_n(control_ + block, 0, __ATOMIC_ACQ_REL);
    std::fill_n(control_ + block, pool.blockWords, 0);
    __atomic_fetch_add(control_ + pool.at + kc_detail_pool_freed, 1, __ATOMIC_RELEASE);
    uint64_t list = load(*freeList(pool.at));
    do {
      store(link(block), static_cast<uint32_t>(list));
    } while (!replace(*freeList(pool.at), list, withFirst(list, block)));
  }
}

// Well before the last quarter, where thinning begins. Running streams may hold more than that, and then a
// drain is not made for little.
void HostPools::plan(const Layout& layout) {
  for (const Pool& pool : layout.pools()) {
    const uint32_t held = used(pool.at), plenty = pool.limit - pool.limit / 4;
    const uint32_t room = held < plenty ? (plenty - held) / 3 * 2 : 0;
    store(control_[pool.at + kc_detail_pool_drain_at], held + std::max(room, pool.limit / 256 + 1));
  }
}

}  // namespace kclock
