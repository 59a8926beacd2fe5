// The memory of one launch, laid out as src/probes/launch-buffer.ts says.
//
// Launches share none: a host may not read a buffer that a kernel is using, and PoCL makes launches wait for
// one another if they have one in common.
#pragma once

#include "device.hpp"

namespace kclock {

class Buffer {
 public:
  // Null if there is no memory, or the launches in flight hold too much of it.
  static std::unique_ptr<Buffer> create(Device& device, cl_context context, uint32_t slots);

  Buffer(Device& device, uint32_t slotCount, size_t heldBytes);
  ~Buffer();

  Owned<cl_mem> handle;
  const uint32_t slots;

 private:
  Device& device_;
  const size_t heldBytes_;
};

}  // namespace kclock
