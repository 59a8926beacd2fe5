// A ticket is the piece of device memory in which one dispatch gets its orders and leaves its results.
//
// A command buffer can run many times, so the tickets of its dispatches cannot hold results for long.
// Whatever runs it (a submission, or a primary command buffer) has tickets of its own, copies their orders
// down before, and copies the results up after. Every run so ends in a ticket that nothing else uses.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "../channel/protocol.generated.hpp"
#include "driver.hpp"

namespace kclock {

struct Orders {
  // Probes take any but `idle` as their signal to record.
  Choice choice;
  uint32_t grid[3];
};

struct Results {
  // The kernel's control words as the launch left them.
  Orders orders;
  uint64_t dropped;
  // The ring's cursor before and after. The launch's records lie between the two.
  uint32_t begin;
  uint32_t end;
  uint64_t timestamps[2];
};

static_assert(offsetof(Results, orders.choice) == KernelControl::enabled);
static_assert(offsetof(Results, orders.grid) == KernelControl::grid);
static_assert(offsetof(Results, dropped) == KernelControl::droppedLow);

struct TicketData {
  Orders orders;
  Results results;
};

struct Ticket {
  TicketData* data;
  VkBuffer buffer;
  VkDeviceSize offset;
  // Two timestamp queries, from this one on.
  VkQueryPool queries;
  uint32_t firstQuery;

  VkDeviceSize results(size_t field = 0) const { return offset + offsetof(TicketData, results) + field; }
};

class TicketPool {
 public:
  explicit TicketPool(const Driver& driver) : driver_(driver) {}
  ~TicketPool();

  // Null if there is no memory. The ticket is blank, and returns to the pool when it is let go.
  std::shared_ptr<const Ticket> take();
  bool hasFailed() const { return hasFailed_; }

 private:
  bool grow();

  const Driver& driver_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<MappedBuffer>> buffers_;
  std::vector<VkQueryPool> queryPools_;
  std::vector<Ticket> free_;
  std::atomic<bool> hasFailed_{false};
};

}  // namespace kclock
