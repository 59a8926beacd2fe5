// Follows submissions to their end, and hands their launches and records to kclock.
//
// A submit never waits for the device: a program may signal what its work waits for only afterwards. A thread
// waits on the layer's own fences instead. The program's waits collect too, so that whatever it has seen
// finish is in the trace even if it crashes next.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "../channel/channel.hpp"
#include "launches.hpp"
#include "ring.hpp"

namespace kclock {

// The layer's own command buffers, for any thread.
class CommandPools {
 public:
  explicit CommandPools(const Driver& driver) : driver_(driver) {}
  ~CommandPools();

  // Null if there is no memory.
  VkCommandBuffer record(uint32_t family, const Stretch& stretch,
                         void (Stretch::*body)(VkCommandBuffer) const);
  void free(uint32_t family, const std::vector<VkCommandBuffer>& buffers);

 private:
  const Driver& driver_;
  std::mutex mutex_;
  std::map<uint32_t, VkCommandPool> pools_;
};

struct Submission {
  Submission(const Driver& driver, CommandPools& pools, VkQueue queue);
  Submission(const Submission&) = delete;
  ~Submission();

  const Driver& driver;
  CommandPools& pools;
  const VkQueue queue;
  // Before it was submitted, which places its launches on the host's clock.
  const std::chrono::nanoseconds madeAt = std::chrono::steady_clock::now().time_since_epoch();
  uint32_t family = 0;
  uint64_t serial = 0;
  VkFence fence = VK_NULL_HANDLE;
  // Until then, the fence belongs to the thread that submits it.
  bool isSubmitted = false;
  // One of its command buffers was on another queue at the same time, so both wrote to the same tickets.
  bool sharesTickets = false;
  // Nothing of the program's comes after the copy of its last results.
  bool endsWithResults = false;
  bool wasAwaited = false;
  LaunchList launches;
  std::vector<VkCommandBuffer> ownBuffers;
};

class Readback {
 public:
  Readback(const Driver& driver, Ring& ring, Channel& channel);

  // Call these two around the real submit: from the first on, the submission's records are protected.
  void expect(std::shared_ptr<Submission> submission);
  void confirm(const std::shared_ptr<Submission>& submission, bool succeeded);

  // Hands over whatever has finished. It waits for no work on the device.
  void collect();
  // For a thread that is about to submit: it collects if kclock has fallen far behind, so memory stays
  // bounded.
  void keepUp();
  // Ends the thread, collects, and tells kclock what is missing. The latest call counts.
  void finish();

  std::atomic<bool> lackedMemory{false};

 private:
  // The ring up to `position` is complete once the other queues' submissions up to `horizon` have finished.
  struct Checkpoint {
    uint32_t position;
    VkQueue queue;
    uint64_t horizon;
  };

  void watch();
  std::vector<std::shared_ptr<Submission>> oldestOfEachQueue() const;
  void collectUpTo(uint64_t serial);
  std::shared_ptr<Submission> takeFinished(uint64_t serial);
  bool hasFinished(Submission& submission);
  void addCheckpoint(const Submission& finished);
  bool isComplete(const Checkpoint& checkpoint);
  void announce(const Launch& launch, const Submission& submission);

  const Driver& driver_;
  Ring& ring_;
  Channel& channel_;

  std::mutex collecting_;
  std::list<Checkpoint> checkpoints_;
  // Since the last release.
  bool hasAnnounced_ = false;
  bool hasWaitedInVain_ = false;

  // Never held while bytes are sent, so that a submit is not kept waiting.
  std::mutex mutex_;
  std::condition_variable changed_;
  // For each queue, the oldest first.
  std::map<VkQueue, std::list<std::shared_ptr<Submission>>> pending_;
  uint64_t lastSerial_ = 0;
  bool isFinished_ = false;
  std::atomic<bool> isLost_{false};

  // Without it, only the program's own calls collect.
  std::thread watcher_;
};

}  // namespace kclock
