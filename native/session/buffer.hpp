// One device's buffer, from its allocation through each emptying, and its connection to kclock.
#pragma once

#include "cells.hpp"

namespace kclock {

// A session without its device: all that can be told of a header with another interface.
wire::Session greeting(int interface, const char* version);

// The host's buffer as a forked child found it.
struct Fork {
  uint32_t cellCursor;
  uint64_t ns;

  // In the child, at once. What was dropped before is the parent's to report.
  static Fork of(uint64_t address);
  bool hasStreamsSince(uint64_t address) const;
};

class Buffer {
 public:
  // With `fork`, it has the streams that have entered the parent's buffer since then.
  Buffer(const char* version, const kc_detail_device& device, std::optional<Fork> fork = {});

  // 0 if it is not recording.
  uint64_t address() const { return channel_.isOpen() ? layout_.address : 0; }
  // Sends the complete cells, and empties the buffer if that is worth it and no other stream is running.
  void drain(int request);
  // From now on, through another file's callback.
  void serveBy(const kc_detail_device& device) { memory_.serveBy(device); }

 private:
  void allocate(uint32_t everyGroup);
  void obeyProfilerCalls(uint32_t everyGroup);
  void inherit(uint64_t address);
  Words readControl() const;
  bool isWorthEmptying(const Words& control, Room held) const;
  bool close(uint32_t cellCursor);
  void empty(uint32_t cellCursor, Room held);
  void report(int request, SessionLoss loss);

  Channel channel_;
  Memory memory_;
  Layout layout_;
  Cells cells_{memory_, layout_};
  uint64_t dropped_ = 0;
  bool hasForeignZones_ = false;
  // On the host's clock. No stream that is yet to be sent began earlier.
  uint64_t sinceNs_ = 0;
};

}  // namespace kclock
