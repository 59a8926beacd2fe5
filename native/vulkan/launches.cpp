#include "launches.hpp"

#include <algorithm>

namespace kclock {

void LaunchList::add(Launch launch) {
  if (!hasDispatch_) startsOpen_ = !hasBarrierSinceDispatch_;
  launch.couldOverlap = follow(false);
  launches_.push_back(std::move(launch));
}

void LaunchList::addBarrier() {
  hasBarrierSinceDispatch_ = true;
}

bool LaunchList::follow(bool isOrdered) {
  const bool couldOverlap = hasDispatch_ && !hasBarrierSinceDispatch_ && !isOrdered;
  hasDispatch_ = true;
  hasBarrierSinceDispatch_ = false;
  return couldOverlap;
}

bool LaunchList::addRunOf(const LaunchList& inner, TicketPool& pool) {
  std::vector<Launch> run = inner.launches_;
  for (Launch& launch : run) {
    launch.ticket = pool.take();
    if (!launch.ticket) return false;
  }
  if (inner.hasDispatch_) {
    if (!hasDispatch_) startsOpen_ = inner.startsOpen_ && !hasBarrierSinceDispatch_;
    if (follow(!inner.startsOpen_)) run.front().couldOverlap = true;
  }
  if (inner.hasBarrierSinceDispatch_) addBarrier();
  launches_.insert(launches_.end(), run.begin(), run.end());
  return true;
}

bool Stretch::add(const LaunchList& inner) {
  const Ticket* first = inner.launches().empty() ? nullptr : inner.launches().front().ticket.get();
  if (std::find(innerTickets_.begin(), innerTickets_.end(), first) != innerTickets_.end()) return false;
  if (outer_.addRunOf(inner, pool_)) {
    for (const Launch& launch : inner.launches()) innerTickets_.push_back(launch.ticket.get());
  }
  return true;
}

void Stretch::copyOrdersDown(VkCommandBuffer commands) const {
  driver_.barrier(commands);
  for (size_t index = 0; index < innerTickets_.size(); index++) {
    const Ticket& from = outerTicket(index);
    const Ticket& to = *innerTickets_[index];
    const VkBufferCopy region{from.offset, to.offset, sizeof(Orders)};
    driver_.CmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
  }
}

void Stretch::copyResultsUp(VkCommandBuffer commands) const {
  driver_.barrier(commands);
  for (size_t index = 0; index < innerTickets_.size(); index++) {
    const Ticket& from = *innerTickets_[index];
    const Ticket& to = outerTicket(index);
    const VkBufferCopy region{from.results(), to.results(), sizeof(Results)};
    driver_.CmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
  }
  driver_.barrier(commands);
}

}  // namespace kclock
