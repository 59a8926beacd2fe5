// The buffer that probes write to, and the words that steer them. See src/records/layout.ts.
#pragma once

#include <memory>

#include "../channel/channel.hpp"
#include "driver.hpp"

namespace kclock {

class Ring {
 public:
  // Null if there is no memory. `slots` is a power of two.
  static std::unique_ptr<Ring> create(const Driver& driver, uint32_t slots);

  static VkDeviceSize kernelOffset(uint32_t kernel) {
    return Control::kernels + kernel * KernelControl::size;
  }

  // Sends the slots before `position` to kclock, and frees them. No probe may still write to them.
  void release(uint32_t position, Channel& channel);

  uint32_t tail() const { return tail_; }

  std::unique_ptr<MappedBuffer> control;
  std::unique_ptr<MappedBuffer> records;

 private:
  void publishLimit();

  uint32_t slots_ = 0;
  uint32_t tail_ = 0;
};

}  // namespace kclock
