// Sends kclock the launches that have finished, from a thread and through queues of its own.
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
  cl_context context;
  cl_device_id device;
  // Before it was enqueued, which places it on the host's clock.
  std::chrono::nanoseconds madeAt = std::chrono::steady_clock::now().time_since_epoch();
};

void collectWhenFinished(cl_command_queue queue, Launch launch);

// For a thread that has just waited for the device: what it has seen finish is then in the trace, even if the
// program crashes next. It waits only briefly for the reading, and not at all while other launches run.
void collectFinished();

// At exit.
void finishCollecting();

}  // namespace kclock
