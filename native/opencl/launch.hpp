// A launch from its enqueueing until kclock has it.
#pragma once

#include <chrono>

#include "kernels.hpp"

namespace kclock {

struct Launch {
  std::shared_ptr<Identity> identity;
  Owned<cl_event> event;
  // Null if it is only timed.
  std::unique_ptr<BufferPool::Loan> loan;
  // Zeros if the driver chose the work-groups.
  uint32_t grid[3];
  // Only to tell queues apart: the program may have released it.
  cl_command_queue queue;
  cl_context context;
  cl_device_id deviceHandle;
  bool isInOrder = !(valueOf<cl_bitfield>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) &
                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  // Before it was enqueued, which places it on the host's clock.
  std::chrono::nanoseconds madeAt = std::chrono::steady_clock::now().time_since_epoch();

  Device& device() const { return identity->twin->device; }
  // Its event's: CL_COMPLETE, or below that for a failure, or above.
  cl_int status() const;
  // For one that has ended: whether its records can be read only by a command on the device.
  bool mustBeFetched() const { return loan && !loan->buffer->isWrittenInPlace(); }
  // Whether it can be sent with no wait for the device, and within `Channel::quickBytes`.
  bool isQuickToSend() const { return !loan || loan->buffer->isQuickToRead(); }
  // For one that has ended, and by one thread at a time. One that failed or cannot be read stays unsent.
  void send();
};

}  // namespace kclock
