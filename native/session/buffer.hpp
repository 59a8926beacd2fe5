// One device's buffer, from its allocation through each emptying, and its connection to kclock.
#pragma once

#include "cells.hpp"

namespace kclock {

// A session without its device: all that can be told of a header with another interface.
wire::Session greeting(int interface, const char* version);

class Buffer {
 public:
  Buffer(const char* version, const kc_detail_device& device);

  // 0 if it is not recording.
  uint64_t address() const { return channel_.isOpen() ? layout_.address : 0; }
  // Sends the complete cells, and makes their room free again where it can.
  void drain(int request);
  // From now on, through another file's callback.
  void serveBy(const kc_detail_device& device) { memory_.serveBy(device); }

 private:
  void allocate();
  void obeyProfilerCalls();
  Words readControl() const;
  void drainHost(int request);
  void drainDevice(int request);
  bool isWorthEmptying() const;
  void empty();
  void report(int request, SessionLoss loss, size_t running);

  Channel channel_;
  Memory memory_;
  Layout layout_;
  Cells cells_{memory_, layout_};
  // As the last drain found them.
  Words control_ = Words(kc_detail_control_directory);
  uint32_t drains_ = 0;
  uint64_t orphansSent_ = 0;
  // On the host's clock. No stream that kclock has yet to place in a launch began earlier.
  uint64_t sinceNs_ = 0;
};

}  // namespace kclock
