// A context's buffer, as src/probes/cuda-buffer.ts lays it out. It is read and cleared through a stream of
// its own, which waits for none of the program's. Every call needs the context to be current.
#pragma once

#include <vector>

#include "../channel/channel.hpp"
#include "api.hpp"

namespace kclock {

class Rings {
 public:
  // What it makes lasts as long as the context. False if there is no memory.
  bool create(uint32_t slots);
  bool exists() const { return !rings_.empty(); }
  uint64_t lines() const { return uint64_t{linesEach_} * rings_.size(); }

  // The words of a link, up to its switches.
  std::vector<uint32_t> linkFor(uint32_t firstKernel) const;

  // The rest give false if the device has failed.

  // Notes how far probes have claimed.
  bool mark();
  // Sends the lines before the mark, and frees them. Every launch that had begun by then must have finished.
  bool send(Channel& channel);
  // Whether a claim among those sent may have found no room.
  bool hasOverflowed() const { return hasOverflowed_; }
  bool readDropped(std::vector<uint64_t>& counts);

 private:
  struct Positions {
    cu::Address address;
    uint32_t released, marked, limit;
    // Claims since `released` may have met this one.
    uint32_t earlierLimit;
  };

  bool readCursors();
  bool sendLines(Channel& channel, const Positions& ring, uint32_t end);
  bool copyOut(cu::Address from, size_t bytes, size_t offset = 0);
  bool fill(cu::Address to, uint32_t word, size_t bytes);
  bool wait();
  uint32_t ringBytes() const { return CudaRing::lines + linesEach_ * lineBytes; }
  uint32_t stagedWord(size_t index) const { return static_cast<const uint32_t*>(staging_)[index]; }

  std::vector<Positions> rings_;
  uint32_t linesEach_ = 0;
  cu::Address dropped_ = 0;
  cu::Stream stream_ = nullptr;
  void* staging_ = nullptr;
  bool hasOverflowed_ = false;
};

}  // namespace kclock
