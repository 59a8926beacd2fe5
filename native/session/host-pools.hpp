// The pools of a buffer in the program's own memory. Unlike a device's, their blocks are used again while
// other streams run, so no thread has to stand still for a drain. Nothing here takes a lock, since a signal
// handler may have zones.
#pragma once

#include "layout.hpp"

namespace kclock {

class HostPools {
 public:
  explicit HostPools(uint64_t address) : control_(reinterpret_cast<uint32_t*>(address)) {}

  // How many words the lists need for pools that end there.
  static uint32_t linkWords(uint32_t end) { return end / kc_detail_node_words + 1; }

  // A block of zeros, or 0.
  uint32_t claim(uint32_t pool);
  void finish(uint32_t cell);
  // Whether a drain is due, and would free something.
  bool isPressed() const;
  uint32_t used(uint32_t pool) const;

  // The cells that are complete. They are marked with the drain's number, so that kclock knows which it has.
  Words takeFinished(uint32_t drain);
  void release(const Layout& layout, const Words& blocks);
  // Sets when the next drain is due.
  void plan(const Layout& layout);

 private:
  uint32_t& link(uint32_t block) const;
  uint64_t* freeList(uint32_t pool) const;

  uint32_t* const control_;
};

}  // namespace kclock
