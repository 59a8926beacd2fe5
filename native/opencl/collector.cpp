#include "collector.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <list>
#include <utility>

#include "../channel/fork.hpp"
#include "../channel/thread.hpp"

namespace kclock {
namespace {

using namespace std::chrono_literals;

// On a loaded machine, our thread or kclock may get no processor for a good while.
constexpr auto patience = 10s;
// Fetching records runs on the device, which may be busy with a kernel that waits for the very thread that
// waits for us.
constexpr auto shortPatience = 100ms;
constexpr auto pollPeriod = 10ms;
// With more finished launches than this unsent, the program's next ones wait for kclock.
constexpr uint64_t mostUnsent = 1024;
constexpr size_t launchesPerBatch = 64;

// With those that are not recorded, whose end we never learn.
std::atomic<uint64_t> launchesMade{0};

void finishAtExit();

void reportLosses() {
  for (Device* device : Device::connected()) {
    wire::Closing closing;
    closing.unfinished = device->unsent;
    closing.lackedMemory = device->lackedMemory;
    device->channel().tell(closing);
  }
}

class Collector {
  using Lock = std::unique_lock<std::mutex>;

 public:
  void add(Launch launch) {
    std::list<Launch> arrival;
    arrival.push_back(std::move(launch));
    arrival.back().device().unsent++;
    Lock lock(mutex_);
    if (!std::exchange(isStarted_, true) && !isOver_) start();
    if (std::exchange(isAsleep_, false)) changed_.notify_all();
    arrivals_.splice(arrivals_.end(), arrival);
    added_++;
    if (found_ - sent_ > mostUnsent) awaitSending(lock, found_ - mostUnsent);
    lock.unlock();
    if (isOver_ && !isAbandoned) reportLosses();
  }

  void catchUp() {
    if (isAbandoned) return;
    findFinished();
    Lock lock(mutex_);
    // Fetching would queue up behind a launch that is still running.
    if (mustFetch() && found_ < added_ && !isOver_) return;
    if (!hasThread_) {
      // As when an exit handler of the program's has come after ours.
      sendAll(lock);
    } else if (const Channel::Claim claim = claimIfQuick()) {
      sendBatch(lock);
    } else if (const uint64_t before = sent_; stalledAt_ != before && !awaitAllFound(lock)) {
      // There is no other such wait until something has been sent.
      stalledAt_ = before;
    }
    lock.unlock();
    if (isOver_) reportLosses();
  }

  void finish() {
    Lock lock(mutex_);
    isOver_ = true;
    changed_.notify_all();
    hasSent_.wait(lock, [&] { return !hasThread_; });
    lock.unlock();
    findFinished();
    lock.lock();
    sendAll(lock);
    lock.unlock();
    reportLosses();
  }

  const pid_t process = getpid();
  // The process is ending without waiting for us, and the driver may be gone. kclock gets no `Closing`, and
  // says that launches may be missing.
  std::atomic<bool> isAbandoned{false};
  std::atomic<bool> isExiting{false};

 private:
  // The exit handler comes this late so that it runs before the driver's.
  void start() {
    std::atexit(finishAtExit);
    hasThread_ = startThread([this] { run(); });
  }

  // It sleeps only after a whole period with nothing new, so that a busy program need not wake it.
  void run() {
    Lock lock(mutex_);
    for (uint64_t foundBefore = 0; !isOver_ && !isAbandoned;) {
      if (finished_.empty()) {
        lock.unlock();
        hadMemoryFor([this] { findFinished(); });
        lock.lock();
      }
      if (!finished_.empty() && !isSending_) {
        sendBatch(lock);
      } else if (!isOver_) {
        isAsleep_ = sent_ == added_ && std::exchange(foundBefore, found_) == found_;
        isAsleep_ ? changed_.wait(lock) : void(changed_.wait_for(lock, pollPeriod));
      }
    }
    hasThread_ = false;
    hasSent_.notify_all();
  }

  void findFinished() {
    if (isAbandoned) return;
    std::lock_guard polling(polling_);
    Lock lock(mutex_);
    unsorted_.splice(unsorted_.end(), arrivals_);
    lock.unlock();
    while (!unsorted_.empty()) {
      std::list<Launch>& launches = running_[unsorted_.front().queue];
      launches.splice(launches.end(), unsorted_, unsorted_.begin());
    }
    std::list<Launch> ended;
    for (auto queue = running_.begin(); queue != running_.end();) {
      std::list<Launch>& launches = queue->second;
      for (auto launch = launches.begin(); launch != launches.end();) {
        const auto current = launch++;
        if (current->status() <= CL_COMPLETE) {
          ended.splice(ended.end(), launches, current);
        } else if (current->isInOrder) {
          break;
        }
      }
      queue = launches.empty() ? running_.erase(queue) : std::next(queue);
    }
    lock.lock();
    found_ += ended.size();
    if (std::any_of(ended.begin(), ended.end(), std::mem_fn(&Launch::mustBeFetched))) lastToFetch_ = found_;
    finished_.splice(finished_.end(), ended);
  }

  // If it is held, the thread that has waited sends, which costs far less than waking ours and waiting for
  // that.
  Channel::Claim claimIfQuick() const {
    if (isSending_ || finished_.size() != 1 || !finished_.front().isQuickToSend()) return {};
    return finished_.front().device().channel().claimIfIdle();
  }

  bool mustFetch() const { return sent_ < lastToFetch_; }

  // False if patience ran out. A device that has once kept us waiting may well do so again.
  bool awaitAllFound(Lock& lock) {
    const uint64_t count = found_;
    for (auto waited = shortPatience; !awaitSending(lock, count); waited += shortPatience) {
      const bool mayDeviceBeBusy = found_ < launchesMade || stalledAt_;
      if (waited >= patience || (mustFetch() && mayDeviceBeBusy)) return false;
    }
    return true;
  }

  // False if `shortPatience` ran out.
  bool awaitSending(Lock& lock, uint64_t count) {
    if (sent_ >= count || !hasThread_) return true;
    changed_.notify_all();
    return hasSent_.wait_for(lock, shortPatience, [&] { return sent_ >= count; });
  }

  void sendAll(Lock& lock) {
    for (const uint64_t count = found_; sent_ < count && !isAbandoned;)
      isSending_ ? hasSent_.wait(lock) : sendBatch(lock);
  }

  // One thread at a time, since a device's slots go out in order.
  void sendBatch(Lock& lock) {
    const size_t count = std::min(finished_.size(), launchesPerBatch);
    std::list<Launch> batch;
    batch.splice(batch.end(), finished_, finished_.begin(), std::next(finished_.begin(), count));
    isSending_ = true;
    lock.unlock();
    for (; !batch.empty() && !isAbandoned; batch.pop_front()) {
      Launch& launch = batch.front();
      if (hadMemoryFor([&] { launch.send(); })) continue;
      launch.device().lackedMemory = true;
      launch.device().unsent--;
    }
    lock.lock();
    isSending_ = false;
    sent_ += count - batch.size();
    // Even to release what is left would call the driver.
    finished_.splice(finished_.begin(), batch);
    hasSent_.notify_all();
    // Our thread left these alone meanwhile, and would find them only a period later.
    if (!finished_.empty()) changed_.notify_all();
  }

  // Held while the driver is asked, which may take locks under which it calls the program back. A launch from
  // such a callback must therefore not need it.
  std::mutex polling_;
  std::list<Launch> unsorted_;
  std::map<cl_command_queue, std::list<Launch>> running_;

  // Never held during a call of the driver, or a wait for kclock.
  std::mutex mutex_;
  std::condition_variable changed_, hasSent_;
  std::list<Launch> arrivals_, finished_;
  uint64_t added_ = 0, found_ = 0, sent_ = 0;
  // What `found_` was when it last took in a launch that must be fetched.
  uint64_t lastToFetch_ = 0;
  std::optional<uint64_t> stalledAt_;
  bool isStarted_ = false, hasThread_ = false, isSending_ = false, isAsleep_ = false;
  std::atomic<bool> isOver_{false};
};

// Never destroyed, since its thread may outlive `exit`.
std::atomic<Collector*> latestCollector{nullptr};

// A forked child leaves its parent's alone, and has none until it makes a launch that is recorded.
Collector* ownCollector() {
  Collector* collector = latestCollector;
  return !ForkLock::hasForked() || collector->process == getpid() ? collector : nullptr;
}

Collector& collectorForLaunch() {
  if (Collector* own = ownCollector()) return *own;
  const ForkLock lock;
  if (!ownCollector()) latestCollector = new Collector;
  return *latestCollector;
}

void finishAtExit() {
  Collector* collector = ownCollector();
  if (!collector || collector->isExiting.exchange(true)) return;
  const auto finish = [] {
    // By the end, the process has every library that it will have.
    announceProcess();
    latestCollector.load()->finish();
  };
  collector->isAbandoned = !runWhileExiting(finish, patience);
}

}  // namespace

void prepareCollecting() {
  latestCollector = &lasting<Collector>();
  std::atexit(finishAtExit);
}

void noteLaunch() {
  launchesMade++;
}

void collectWhenFinished(Launch launch) {
  Device& device = launch.device();
  if (!hadMemoryFor([&] { collectorForLaunch().add(std::move(launch)); })) device.lackedMemory = true;
}

void collectFinished() {
  if (Collector* collector = ownCollector()) hadMemoryFor([&] { collector->catchUp(); });
}

}  // namespace kclock
