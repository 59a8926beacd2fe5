// Sends the cells that are complete, with their nodes and chunks.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "../channel/channel.hpp"
#include "layout.hpp"

namespace kclock {

class Cells {
 public:
  Cells(const Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  // On a device, of which `count` have been claimed: those that have become complete since the last call.
  Words takeComplete(uint32_t count);
  // The device's streams that were running then.
  size_t running() const { return unfinished_.size(); }
  // The device's buffer has been emptied.
  void restart() { seen_ = 0; }

  // Gives all the blocks that it has sent.
  Words send(Channel& channel, const Words& cells);
  // The addresses of the texts that have been named since the last call.
  std::unordered_set<uint64_t> takeSites() { return std::exchange(sites_, {}); }

 private:
  void sortOut(uint32_t first, uint32_t count, Words& complete);
  void add(uint32_t cell, Words& blocks);
  uint32_t addList(const Pool& pool, uint32_t first, uint32_t linkAt, Words& blocks);
  void flush(Channel& channel);
  const uint32_t* fetch(const Pool& pool, uint32_t block);

  const Memory& memory_;
  const Layout& layout_;
  // How many of a device's cells have been looked at, and which of those were not complete.
  uint32_t seen_ = 0;
  Words unfinished_;
  // A device's pools are fetched by pages, which are kept by their offsets for the length of one `send`.
  std::unordered_map<uint32_t, Words> pages_;
  std::unordered_set<uint64_t> sites_;
  Words message_;
};

}  // namespace kclock
