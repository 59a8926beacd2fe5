#include "readback.hpp"

#include <algorithm>
#include <set>

#include "../channel/failure.hpp"
#include "../channel/thread.hpp"

namespace kclock {
namespace {

// With more submissions than this on a queue, the program's next ones wait for kclock.
constexpr size_t mostPending = 1024;

bool haveCommonDispatch(const Submission& a, const Submission& b) {
  std::set<const Ticket*> origins;
  for (const Launch& launch : a.launches.launches()) origins.insert(launch.origin);
  const auto& others = b.launches.launches();
  return std::any_of(others.begin(), others.end(),
                     [&](const Launch& other) { return origins.count(other.origin); });
}

bool isWanted(const Launch& launch) {
  return launch.ticket->data->orders.choice == Choice::wanted;
}

// A look at words that the device may be writing. It decides only how long to wait, and never what is read.
__attribute__((no_sanitize("thread"))) bool seemsWritten(const volatile Results& results) {
  return results.orders.choice != Choice::idle || results.timestamps[1] != 0;
}

}  // namespace

CommandPools::~CommandPools() {
  for (const auto& [family, pool] : pools_) driver_.DestroyCommandPool(driver_.handle, pool, nullptr);
}

VkCommandBuffer CommandPools::record(uint32_t family, const Stretch& stretch,
                                     void (Stretch::*body)(VkCommandBuffer) const) {
  std::lock_guard lock(mutex_);
  if (!pools_.count(family)) {
    const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_TRANSIENT_BIT, family};
    VkCommandPool pool;
    if (driver_.CreateCommandPool(driver_.handle, &info, nullptr, &pool) != VK_SUCCESS) return nullptr;
    pools_[family] = pool;
  }
  const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                         pools_[family], VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands;
  if (driver_.AllocateCommandBuffers(driver_.handle, &info, &commands) != VK_SUCCESS) return nullptr;
  driver_.setLoaderData(driver_.handle, commands);
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                       VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, nullptr};
  if (driver_.BeginCommandBuffer(commands, &begin) != VK_SUCCESS) return nullptr;
  (stretch.*body)(commands);
  return driver_.EndCommandBuffer(commands) == VK_SUCCESS ? commands : nullptr;
}

void CommandPools::free(uint32_t family, const std::vector<VkCommandBuffer>& buffers) {
  if (buffers.empty()) return;
  std::lock_guard lock(mutex_);
  driver_.FreeCommandBuffers(driver_.handle, pools_[family], buffers.size(), buffers.data());
}

Submission::Submission(const Driver& driver, CommandPools& pools, VkQueue queue)
    : driver(driver), pools(pools), queue(queue) {
  const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  if (driver.CreateFence(driver.handle, &info, nullptr, &fence) != VK_SUCCESS) fence = VK_NULL_HANDLE;
}

Submission::~Submission() {
  pools.free(family, ownBuffers);
  driver.DestroyFence(driver.handle, fence, nullptr);
}

Readback::Readback(const Driver& driver, Ring& ring, Channel& channel)
    : driver_(driver), ring_(ring), channel_(channel) {
  watcher_ = makeThread([this] { hadMemoryFor([this] { watch(); }); });
}

void Readback::expect(std::shared_ptr<Submission> submission) {
  std::lock_guard lock(mutex_);
  submission->serial = ++lastSerial_;
  for (const auto& [queue, others] : pending_) {
    if (queue == submission->queue) continue;
    for (const auto& other : others) {
      if (haveCommonDispatch(*other, *submission)) other->sharesTickets = submission->sharesTickets = true;
    }
  }
  pending_[submission->queue].push_back(submission);
}

void Readback::confirm(const std::shared_ptr<Submission>& submission, bool succeeded) {
  std::lock_guard lock(mutex_);
  submission->isSubmitted = succeeded;
  if (!succeeded) pending_[submission->queue].remove(submission);
  changed_.notify_one();
}

void Readback::keepUp() {
  std::unique_lock lock(mutex_);
  const bool isBehind = std::any_of(pending_.begin(), pending_.end(),
                                    [](const auto& queue) { return queue.second.size() > mostPending; });
  lock.unlock();
  if (isBehind) collect();
}

void Readback::collect() {
  // Not what is submitted from now on, or other threads could keep this one here for ever.
  std::unique_lock lock(mutex_);
  const uint64_t serial = lastSerial_;
  lock.unlock();
  if (!hadMemoryFor([&] { collectUpTo(serial); })) lackedMemory = true;
}

void Readback::collectUpTo(uint64_t serial) {
  std::lock_guard lock(collecting_);
  while (const auto submission = takeFinished(serial)) {
    for (const Launch& launch : submission->launches.launches()) announce(launch, *submission);
    addCheckpoint(*submission);
  }
  for (auto checkpoint = checkpoints_.begin(); checkpoint != checkpoints_.end();) {
    if (!isComplete(*checkpoint)) {
      ++checkpoint;
      continue;
    }
    const uint32_t tail = ring_.tail();
    ring_.release(checkpoint->position, channel_);
    // Idle launches send nothing, or they would fill the channel's backlog.
    if (std::exchange(hasAnnounced_, false) || ring_.tail() != tail) {
      wire::Released released;
      released.position = ring_.tail();
      channel_.tell(released);
    }
    checkpoint = checkpoints_.erase(checkpoint);
  }
}

void Readback::finish() {
  std::unique_lock lock(mutex_);
  isFinished_ = true;
  changed_.notify_one();
  lock.unlock();
  if (watcher_.joinable()) watcher_.join();
  collect();
  lock.lock();
  wire::Closing closing;
  for (const auto& [queue, submissions] : pending_) {
    for (const auto& submission : submissions) {
      for (const Launch& launch : submission->launches.launches()) closing.unfinished += isWanted(launch);
    }
  }
  lock.unlock();
  closing.wasLost = isLost_;
  closing.lackedMemory = lackedMemory;
  channel_.tell(closing);
}

void Readback::watch() {
  // How soon the thread notices a newly used queue, or that it should end.
  constexpr uint64_t patienceNs = 50'000'000;
  for (;;) {
    std::vector<std::shared_ptr<Submission>> watched;
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return isFinished_ || !(watched = oldestOfEachQueue()).empty(); });
      if (isFinished_) return;
    }
    std::vector<VkFence> fences;
    for (const auto& submission : watched) fences.push_back(submission->fence);
    const VkResult result =
        driver_.WaitForFences(driver_.handle, fences.size(), fences.data(), false, patienceNs);
    if (result == VK_ERROR_DEVICE_LOST) isLost_ = true;
    if (result < VK_SUCCESS) return;
    if (result == VK_SUCCESS) collect();
  }
}

std::vector<std::shared_ptr<Submission>> Readback::oldestOfEachQueue() const {
  std::vector<std::shared_ptr<Submission>> oldest;
  for (const auto& [queue, submissions] : pending_) {
    if (!submissions.empty() && submissions.front()->isSubmitted) oldest.push_back(submissions.front());
  }
  return oldest;
}

std::shared_ptr<Submission> Readback::takeFinished(uint64_t serial) {
  std::unique_lock lock(mutex_);
  const auto candidates = oldestOfEachQueue();
  lock.unlock();
  for (const auto& submission : candidates) {
    if (submission->serial > serial || !hasFinished(*submission)) continue;
    lock.lock();
    pending_[submission->queue].pop_front();
    return submission;
  }
  return nullptr;
}

bool Readback::hasFinished(Submission& submission) {
  // The program may have seen a semaphore that is signalled just before our fence. Once the last results have
  // been copied up, the fence is worth a wait: a long one if only a loaded machine can delay it, and a
  // short one if there is more of the program's work, which may be waiting for this very thread.
  const bool isPatient = submission.endsWithResults && !hasWaitedInVain_;
  const uint64_t patienceNs = isPatient ? 10'000'000'000 : 20'000'000;
  const bool isEnding = seemsWritten(submission.launches.launches().back().ticket->data->results);
  const uint64_t timeout = isEnding && !std::exchange(submission.wasAwaited, true) ? patienceNs : 0;
  const VkResult result = driver_.WaitForFences(driver_.handle, 1, &submission.fence, true, timeout);
  if (result == VK_ERROR_DEVICE_LOST) isLost_ = true;
  // Our barriers let draws run on, and those too can wait for the program.
  if (result == VK_TIMEOUT && timeout > 0 && isPatient) hasWaitedInVain_ = true;
  return result == VK_SUCCESS;
}

void Readback::addCheckpoint(const Submission& finished) {
  Checkpoint checkpoint{finished.launches.launches().back().ticket->data->results.end, finished.queue, 0};
  std::lock_guard lock(mutex_);
  for (const auto& [queue, others] : pending_) {
    if (queue != checkpoint.queue && !others.empty())
      checkpoint.horizon = std::max(checkpoint.horizon, others.back()->serial);
  }
  // While another queue stands still, this one's checkpoints would pile up behind it.
  checkpoints_.remove_if([&](const Checkpoint& older) {
    return older.queue == checkpoint.queue && older.horizon == checkpoint.horizon;
  });
  checkpoints_.push_back(checkpoint);
}

bool Readback::isComplete(const Checkpoint& checkpoint) {
  std::lock_guard lock(mutex_);
  return std::none_of(pending_.begin(), pending_.end(), [&](const auto& entry) {
    const auto& [queue, submissions] = entry;
    return queue != checkpoint.queue && !submissions.empty() &&
           submissions.front()->serial <= checkpoint.horizon;
  });
}

void Readback::announce(const Launch& launch, const Submission& submission) {
  const bool sharesTickets = submission.sharesTickets;
  const Choice choice = launch.ticket->data->orders.choice;
  const Results& results = launch.ticket->data->results;
  // A kernel's probes have one switch, which its launches on all queues set.
  const bool wasSwitched = launch.treatment == Treatment::record &&
                           (choice == Choice::idle) != (results.orders.choice == Choice::idle);
  if (choice == Choice::idle && !wasSwitched) return;
  wire::Launch message;
  message.kernel = launch.kernel;
  message.choice = choice;
  message.treatment = launch.treatment;
  message.couldOverlap = launch.couldOverlap;
  message.wasSwitched = wasSwitched;
  message.base = wire::tripleOf(launch.base);
  message.grid = wire::tripleOf(launch.isIndirect ? results.orders.grid : launch.grid);
  // A shared ticket may hold the other run's start. All that is sure is that no record has been released yet.
  message.begin = sharesTickets ? ring_.tail() : results.begin;
  message.end = results.end;
  message.droppedSoFar = results.dropped;
  if (launch.timestampBits > 0) {
    wire::Anchors& anchors = message.anchors.emplace();
    anchors.bits = launch.timestampBits;
    anchors.start = results.timestamps[0];
    anchors.end = results.timestamps[1];
  }
  if (!sharesTickets) message.submittedAt = submission.madeAt.count();
  channel_.tell(message);
  hasAnnounced_ = true;
}

}  // namespace kclock
