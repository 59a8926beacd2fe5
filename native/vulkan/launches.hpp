// The dispatches of a command buffer or a submission, in the order in which they run.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "../channel/protocol.generated.hpp"
#include "tickets.hpp"

namespace kclock {

struct Launch {
  uint32_t kernel = 0;
  Treatment treatment = Treatment::leave;
  bool isIndirect = false;
  uint32_t base[3] = {};
  uint32_t grid[3] = {};
  // The program left this dispatch free to overlap the one before, which the layer's barriers prevent.
  bool couldOverlap = false;
  // Another run of its dispatch uses the same ticket with no copy between the two, so its probes must stay
  // idle.
  bool isMuted = false;
  uint32_t timestampBits = 0;
  std::shared_ptr<const Ticket> ticket;
  // The ticket of the recorded dispatch, which is the same in all its runs.
  const Ticket* origin = nullptr;

  // These do nothing for a launch without timestamps. The copy waits for the launch to end.
  void resetTimestamps(const Driver& driver, VkCommandBuffer commands) const;
  void writeTimestamp(const Driver& driver, VkCommandBuffer commands, uint32_t which) const;
  void copyTimestamps(const Driver& driver, VkCommandBuffer commands, const Ticket& to) const;
};

class LaunchList {
 public:
  const std::vector<Launch>& launches() const { return launches_; }
  // With those that the layer does not watch.
  uint64_t dispatchCount() const { return dispatchCount_; }
  // How many commands ran work that the layer could not watch, for each cause.
  using Unwatchable = std::map<Refusal, uint32_t>;
  const Unwatchable& unwatchable() const { return unwatchable_; }

  // The program dispatched a kernel that the layer watches, or one that it does not.
  void add(Launch launch);
  void addUnwatched(Refusal refusal);
  // The program made later work wait for earlier work.
  void addBarrier();

  // Appends a run of `inner`, under new tickets from `pool`, or without one under those that it has. False if
  // there is no memory for them.
  bool addRunOf(const LaunchList& inner, TicketPool* pool);
  void mute(size_t index);

 private:
  // Notes a dispatch, and says whether it could overlap the one before.
  bool follow(bool isOrdered);

  std::vector<Launch> launches_;
  uint64_t dispatchCount_ = 0;
  Unwatchable unwatchable_;
  bool hasDispatch_ = false;
  bool hasBarrierSinceDispatch_ = false;
  // The first launch follows whatever came before the list, with nothing between them.
  bool startsOpen_ = false;
};

// Command buffers that run between one copy of orders and one copy of results.
class Stretch {
 public:
  Stretch(const Driver& driver, TicketPool& pool, LaunchList& outer)
      : driver_(driver), pool_(pool), outer_(outer), first_(outer.launches().size()) {}

  // A dispatch that is here already would overwrite its own results, so its second run needs a new stretch.
  bool hasAnyOf(const LaunchList& inner) const;
  // If it is added all the same, both runs are muted.
  void add(const LaunchList& inner);
  bool isEmpty() const { return inner_.empty(); }
  // A process is either recorded or observed, so one launch speaks for all.
  bool isObserved() const { return inner_.front()->treatment == Treatment::observe; }

  void copyOrdersDown(VkCommandBuffer commands) const;
  void copyResultsUp(VkCommandBuffer commands) const;

 private:
  const Ticket& outerTicket(size_t index) const { return *outer_.launches()[first_ + index].ticket; }
  void barrier(VkCommandBuffer commands) const;

  const Driver& driver_;
  TicketPool& pool_;
  LaunchList& outer_;
  size_t first_;
  std::vector<const Launch*> inner_;
  // Where each ticket first comes in `inner_`.
  std::unordered_map<const Ticket*, size_t> indices_;
};

}  // namespace kclock
