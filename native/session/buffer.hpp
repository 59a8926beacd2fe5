// One device's buffer, laid out as src/probes/header-buffer.ts says, and its connection to kclock.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "../channel/channel.hpp"
#include "memory.hpp"

namespace kclock {

// The first fields of a session, which every release of kclock can read.
Message greeting(int interface, const char* version);

class Buffer {
 public:
  Buffer(const char* version, const kc_detail_device& device);

  // 0 if it is not recording.
  uint64_t address() const { return channel_.isOpen() ? address_ : 0; }
  // Sends the complete cells, and empties the buffer if that is worth it and no stream is running.
  void drain(int request);
  // From now on, through another file's callback.
  void serveBy(const kc_detail_device& device) { memory_.serveBy(device); }

 private:
  using Words = std::vector<uint32_t>;

  void allocate(uint32_t everyGroup);
  uint64_t at(uint64_t word) const { return address_ + 4 * word; }
  Words readControl() const;
  void sendCells(uint32_t count);
  void addCells(uint32_t first, uint32_t count);
  void flush();
  uint32_t gather(const uint32_t* cell);
  const uint32_t* slotAt(uint32_t slot);
  bool close(uint32_t cellCursor);
  void recycle(uint32_t cellCursor);
  void report(int request, int mishap);

  Channel channel_;
  Memory memory_;
  const uint32_t slotWords_;
  uint64_t address_ = 0;
  uint32_t cellLimit_ = 0, arena_ = 0, slotLimit_ = 0;
  uint64_t dropped_ = 0;
  // On the host's clock. No stream that is yet to be sent began earlier.
  uint64_t sinceNs_ = 0;
  // How many cells have been looked at, and which of those were not complete.
  uint32_t seen_ = 0;
  Words unfinished_;
  // For the length of one drain. On a GPU most of the arena is unused, so it is fetched by pages.
  std::unordered_map<uint32_t, Words> pages_;
  std::unordered_set<uint64_t> sites_;
  Words cells_, records_;
};

}  // namespace kclock
