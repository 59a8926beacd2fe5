// A device's memory, through the callback that `KC_SESSION` supplies; or the host's own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../../include/kclock/detail/session/device.h"

namespace kclock {

using Words = std::vector<uint32_t>;

// Thrown when the device does not do what it is asked.
struct Unreadable {};

class Memory {
 public:
  explicit Memory(const kc_detail_device& device);

  void serveBy(const kc_detail_device& device) { device_ = device; }
  // Whether the device's code runs in this process, on this process's memory.
  bool isHost() const { return isHost_; }
  // Zeros, or 0 if there is no room. Not for the host.
  uint64_t allocate(uint64_t bytes) const;
  // With `mayDecline`, the device may also say no for the program's sake.
  bool wait(bool mayDecline = false) const;
  // Not for the host.
  Words read(uint64_t address, size_t words) const;
  // Every `stride`th word. On the host this and `write` are atomic by words, since streams may be running.
  Words sample(uint64_t address, size_t count, size_t stride = 1) const;
  void write(uint64_t address, const Words& words) const;
  // Not for the host.
  void clear(uint64_t address, uint64_t bytes) const;
  // Empty if it is no longer there. `scratch` has room for one piece.
  std::string text(uint64_t address, uint64_t scratch) const;

 private:
  uint64_t serve(int task, uint64_t to, uint64_t from, uint64_t bytes) const;
  bool readPiece(char* piece, uint64_t address, uint64_t scratch) const;

  // Its texts are valid only during the call that brought it.
  kc_detail_device device_;
  const bool isHost_;
};

}  // namespace kclock
