#include "readback.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <set>

namespace kclock {
namespace {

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
  // The program's signals must go to the program's threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  watcher_ = std::thread(&Readback::watch, this);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Readback::expect(std::shared_ptr<Submission> submission) {
  std::lock_guard lock(mutex_);
  submission->serial = ++lastSerial_;
  for (const auto& other : pending_) {
    if (other->queue == submission->queue || !haveCommonDispatch(*other, *submission)) continue;
    other->sharesTickets = submission->sharesTickets = true;
  }
  pending_.push_back(std::move(submission));
}

void Readback::confirm(const std::shared_ptr<Submission>& submission, bool succeeded) {
  std::lock_guard lock(mutex_);
  submission->isSubmitted = succeeded;
  if (!succeeded) pending_.remove(submission);
  changed_.notify_one();
}

void Readback::collect() {
  std::lock_guard lock(collecting_);
  while (const auto submission = takeFinished()) {
    for (const Launch& launch : submission->launches.launches()) announce(launch, *submission);
    addMark(*submission);
  }
  for (auto mark = marks_.begin(); mark != marks_.end();) {
    if (!isComplete(*mark)) {
      ++mark;
      continue;
    }
    ring_.release(mark->position, channel_);
    mark = marks_.erase(mark);
  }
}

void Readback::finish(bool lackedMemory) {
  {
    std::lock_guard lock(mutex_);
    if (std::exchange(isFinished_, true)) return;
    changed_.notify_one();
  }
  watcher_.join();
  collect();
  std::unique_lock lock(mutex_);
  uint32_t unfinished = 0;
  for (const auto& submission : pending_) {
    for (const Launch& launch : submission->launches.launches()) unfinished += isWanted(launch);
  }
  lock.unlock();
  channel_.tell(Message(MessageKind::closing).word(unfinished).word(isLost_.load()).word(lackedMemory));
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
  std::set<VkQueue> seen;
  for (const auto& submission : pending_) {
    if (seen.insert(submission->queue).second && submission->isSubmitted) oldest.push_back(submission);
  }
  return oldest;
}

std::shared_ptr<Submission> Readback::takeFinished() {
  std::unique_lock lock(mutex_);
  const auto candidates = oldestOfEachQueue();
  lock.unlock();
  for (const auto& submission : candidates) {
    if (!hasFinished(*submission)) continue;
    lock.lock();
    pending_.remove(submission);
    return submission;
  }
  return nullptr;
}

bool Readback::hasFinished(Submission& submission) {
  // The program may have seen a semaphore that is signalled just before our fence. Once the last results have
  // been copied up, the fence is worth a short wait.
  constexpr uint64_t momentNs = 20'000'000;
  const Results& last = submission.launches.launches().back().ticket->data->results;
  const bool isEnding = last.orders.choice != Choice::idle || last.timestamps[1] != 0;
  const uint64_t timeout = isEnding && !std::exchange(submission.wasAwaited, true) ? momentNs : 0;
  const VkResult result = driver_.WaitForFences(driver_.handle, 1, &submission.fence, true, timeout);
  if (result == VK_ERROR_DEVICE_LOST) isLost_ = true;
  return result == VK_SUCCESS;
}

void Readback::addMark(const Submission& finished) {
  Mark mark{finished.launches.launches().back().ticket->data->results.end, finished.queue, 0};
  std::lock_guard lock(mutex_);
  for (const auto& other : pending_) {
    if (other->queue != mark.queue) mark.horizon = other->serial;
  }
  // While another queue stands still, this one's marks would pile up behind it.
  marks_.remove_if(
      [&](const Mark& older) { return older.queue == mark.queue && older.horizon == mark.horizon; });
  marks_.push_back(mark);
}

bool Readback::isComplete(const Mark& mark) {
  std::lock_guard lock(mutex_);
  return std::none_of(pending_.begin(), pending_.end(), [&](const auto& submission) {
    return submission->queue != mark.queue && submission->serial <= mark.horizon;
  });
}

void Readback::announce(const Launch& launch, const Submission& submission) {
  const bool sharesTickets = submission.sharesTickets;
  const Choice choice = launch.ticket->data->orders.choice;
  if (choice == Choice::idle) return;
  const Results& results = launch.ticket->data->results;
  Message message(MessageKind::launch);
  message.word(launch.kernel).word(choice).word(launch.treatment).word(launch.couldOverlap);
  message.triple(launch.base).triple(launch.isIndirect ? results.orders.grid : launch.grid);
  // A shared ticket may hold the other run's start. All that is sure is that no record has been released yet.
  message.word(sharesTickets ? ring_.tail() : results.begin).word(results.end).longWord(results.dropped);
  message.word(launch.timestampBits).longWord(results.timestamps[0]).longWord(results.timestamps[1]);
  if (!sharesTickets) message.longWord(submission.madeAt.count());
  channel_.tell(message);
}

}  // namespace kclock
