#include "tickets.hpp"

namespace kclock {

TicketPool::~TicketPool() {
  for (VkQueryPool queries : queryPools_) driver_.DestroyQueryPool(driver_.handle, queries, nullptr);
}

std::shared_ptr<const Ticket> TicketPool::take() {
  std::unique_lock lock(mutex_);
  if (free_.empty() && !grow()) {
    hasFailed_ = true;
    return nullptr;
  }
  auto* ticket = new Ticket(free_.back());
  free_.pop_back();
  lock.unlock();
  *ticket->data = {};
  const auto giveBack = [this](const Ticket* used) {
    std::lock_guard lock(mutex_);
    free_.push_back(*used);
    delete used;
  };
  return {ticket, giveBack};
}

bool TicketPool::grow() {
  constexpr uint32_t count = 1024;
  // With room for every ticket, giving one back cannot fail.
  free_.reserve((buffers_.size() + 1) * count);
  buffers_.reserve(buffers_.size() + 1);
  queryPools_.reserve(buffers_.size() + 1);
  auto buffer = MappedBuffer::create(driver_, count * sizeof(TicketData), VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO};
  info.queryType = VK_QUERY_TYPE_TIMESTAMP;
  info.queryCount = 2 * count;
  VkQueryPool queries;
  if (!buffer || driver_.CreateQueryPool(driver_.handle, &info, nullptr, &queries) != VK_SUCCESS)
    return false;

  auto* data = reinterpret_cast<TicketData*>(buffer->bytes);
  for (uint32_t index = 0; index < count; index++) {
    free_.push_back({data + index, buffer->handle, index * sizeof(TicketData), queries, 2 * index});
  }
  buffers_.push_back(std::move(buffer));
  queryPools_.push_back(queries);
  return true;
}

}  // namespace kclock
