#include "launches.hpp"

#include <algorithm>

namespace kclock {

void Launch::resetTimestamps(const Driver& driver, VkCommandBuffer commands) const {
  if (timestampBits) driver.CmdResetQueryPool(commands, origin->queries, origin->firstQuery, 2);
}

void Launch::writeTimestamp(const Driver& driver, VkCommandBuffer commands, uint32_t which) const {
  if (!timestampBits) return;
  driver.CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, origin->queries,
                           origin->firstQuery + which);
}

void Launch::copyTimestamps(const Driver& driver, VkCommandBuffer commands, const Ticket& to) const {
  if (!timestampBits) return;
  driver.CmdCopyQueryPoolResults(commands, origin->queries, origin->firstQuery, 2, to.buffer,
                                 to.results(offsetof(Results, timestamps)), sizeof(uint64_t),
                                 VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

void LaunchList::add(Launch launch) {
  if (!hasDispatch_) startsOpen_ = !hasBarrierSinceDispatch_;
  launch.couldOverlap = follow(false);
  launches_.push_back(std::move(launch));
  dispatchCount_++;
}

void LaunchList::addUnwatched(Refusal refusal) {
  follow(true);
  dispatchCount_++;
  if (refusal != Refusal::none) unwatchable_[refusal]++;
}

void LaunchList::mute(size_t index) {
  if (!std::exchange(launches_[index].isMuted, true)) unwatchable_[Refusal::repeatedInPass]++;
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

bool LaunchList::addRunOf(const LaunchList& inner, TicketPool* pool) {
  std::vector<Launch> run = inner.launches_;
  for (Launch& launch : run) {
    if (pool) launch.ticket = pool->take();
    if (!launch.ticket) return false;
  }
  if (inner.hasDispatch_) {
    if (!hasDispatch_) startsOpen_ = inner.startsOpen_ && !hasBarrierSinceDispatch_;
    if (follow(!inner.startsOpen_)) run.front().couldOverlap = true;
  }
  if (inner.hasBarrierSinceDispatch_) addBarrier();
  launches_.insert(launches_.end(), run.begin(), run.end());
  dispatchCount_ += inner.dispatchCount_;
  for (const auto& [refusal, count] : inner.unwatchable_) unwatchable_[refusal] += count;
  return true;
}

bool Stretch::hasAnyOf(const LaunchList& inner) const {
  const std::vector<Launch>& launches = inner.launches();
  return std::any_of(launches.begin(), launches.end(),
                     [&](const Launch& launch) { return indices_.count(launch.ticket.get()); });
}

void Stretch::add(const LaunchList& inner) {
  if (!outer_.addRunOf(inner, &pool_)) return;
  for (const Launch& launch : inner.launches()) {
    if (const auto [earlier, isNew] = indices_.try_emplace(launch.ticket.get(), inner_.size()); !isNew) {
      outer_.mute(first_ + earlier->second);
      outer_.mute(first_ + inner_.size());
    }
    inner_.push_back(&launch);
  }
}

void Stretch::copyOrdersDown(VkCommandBuffer commands) const {
  if (isObserved()) return;
  barrier(commands);
  for (size_t index = 0; index < inner_.size(); index++) {
    const Ticket& from = outerTicket(index);
    const Ticket& to = *inner_[index]->ticket;
    if (indices_.at(&to) != index) continue;
    const VkBufferCopy region{from.offset, to.offset, sizeof(Orders)};
    driver_.CmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
  }
}

void Stretch::copyResultsUp(VkCommandBuffer commands) const {
  barrier(commands);
  for (size_t index = 0; index < inner_.size(); index++) {
    const Launch& launch = *inner_[index];
    const Ticket& from = *launch.ticket;
    const Ticket& to = outerTicket(index);
    const VkBufferCopy region{from.results(), to.results(), sizeof(Results)};
    // An observed dispatch leaves its timestamps in their queries, or the next would have had to wait for it.
    if (isObserved() && &from == launch.origin) {
      launch.copyTimestamps(driver_, commands, to);
    } else {
      driver_.CmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
    }
  }
  barrier(commands);
}

void Stretch::barrier(VkCommandBuffer commands) const {
  isObserved() ? driver_.copyBarrier(commands) : driver_.barrier(commands);
}

}  // namespace kclock
