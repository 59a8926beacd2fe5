// Finds the cells of a buffer that are complete, and sends them with their records.
#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "../channel/channel.hpp"
#include "memory.hpp"

namespace kclock {

inline uint64_t longAt(const uint32_t* words) {
  return uint64_t{words[1]} << 32 | words[0];
}

// A number of each, from the start of a buffer.
struct Room {
  uint32_t cells = 0, slots = 0;
};

// Where a buffer's parts are, as src/records/header-buffer.ts says.
struct Layout {
  uint64_t address = 0;
  Room limit;
  uint32_t slotWords = 0;

  uint64_t word(uint64_t index) const { return address + 4 * index; }
  uint64_t cell(uint64_t index) const { return word(kc_detail_control_cells + index * kc_detail_cell_words); }
  uint64_t slot(uint64_t index) const { return cell(limit.cells) + 4 * index * slotWords; }
};

class Cells {
 public:
  Cells(const Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  // `count` have been claimed.
  void send(Channel& channel, uint32_t count);
  // In a forked child. The cells are the parent's to send, but this thread may still write to some.
  void inherit(uint32_t count);
  // The buffer has been emptied from that one on.
  void restartAt(uint32_t cell) { seen_ = cell; }

  // The streams that were running at the last `send`.
  size_t running() const { return unfinished_.size() - inherited_.size(); }
  // What they hold. Absent unless they stand still meanwhile, as those of the calling thread do.
  std::optional<Room> held();
  // The addresses of the texts that have been named since the last call.
  std::unordered_set<uint64_t> takeSites() { return std::exchange(sites_, {}); }

 private:
  void sortOut(uint32_t first, uint32_t count, Words& complete);
  void add(const uint32_t* cell);
  uint32_t gather(const uint32_t* cell);
  void flush(Channel& channel);
  bool isCallers(uint32_t cell) const;
  bool isChunk(const uint32_t* chunk) const;
  const uint32_t* cellAt(uint32_t cell);
  const uint32_t* slotAt(uint32_t slot);
  const uint32_t* fetch(uint64_t start, uint32_t index, uint32_t count, uint32_t words);

  const Memory& memory_;
  const Layout& layout_;
  // How many cells have been looked at, and which of those were not complete.
  uint32_t seen_ = 0;
  Words unfinished_;
  std::unordered_set<uint32_t> inherited_;
  // For the length of one `send`, by address. On a GPU most of the arena is unused, so it is fetched by
  // pages.
  std::unordered_map<uint64_t, Words> pages_;
  std::unordered_set<uint64_t> sites_;
  Words cells_, records_;
};

}  // namespace kclock
