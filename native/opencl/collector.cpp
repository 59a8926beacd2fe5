#include "collector.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <list>
#include <utility>

#include "../channel/thread.hpp"

namespace kclock {
namespace {

using namespace std::chrono_literals;

// Reading runs on the device, which may be busy with a kernel that waits for the very thread that waits for
// us.
constexpr auto patience = 100ms;
constexpr auto patienceAtExit = 10s;
constexpr auto pollPeriod = 10ms;
constexpr uint32_t slotsPerMessage = 1 << 16;

cl_int statusOf(const Launch& launch) {
  return valueOf<cl_int>(next.clGetEventInfo, launch.event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

// `content` is that of its buffer, or empty if it has none.
void sendLaunch(const Launch& launch, std::string_view content) {
  Identity& kernel = *launch.identity;
  Device& device = kernel.twin->device;
  BufferHeader header{};
  content.remove_prefix(content.copy(reinterpret_cast<char*>(&header), sizeof header));
  const uint32_t slots = content.size() / slotBytes;

  const auto timeOf = [&](cl_profiling_info name) {
    return valueOf<cl_ulong>(next.clGetEventProfilingInfo, launch.event.get(), name);
  };
  const cl_ulong start = timeOf(CL_PROFILING_COMMAND_START), end = timeOf(CL_PROFILING_COMMAND_END);
  const uint32_t begin = device.position, base[3] = {};
  device.position += slots;
  kernel.dropped += header.dropped;
  Message message(MessageKind::launch);
  message.word(kernel.number).word(Choice::wanted).word(kernel.treatment).word(false);
  message.triple(base).triple(launch.grid[0] ? launch.grid : header.grid).word(begin).word(device.position);
  message.longWord(kernel.dropped).word(end > 0 ? 64 : 0).longWord(start).longWord(end);
  device.channel().tell(message.longWord(launch.madeAt.count()));
  for (uint32_t sent = 0; sent < slots; sent += slotsPerMessage) {
    const auto part = content.substr(size_t{sent} * slotBytes, size_t{slotsPerMessage} * slotBytes);
    device.channel().tell(Message(MessageKind::slots).word(begin + sent).blob(part));
  }
  device.channel().tell(Message(MessageKind::released).word(device.position));
}

// False if the launch failed, or its records cannot be read.
bool collect(const Launch& launch) {
  if (statusOf(launch) != CL_COMPLETE) return false;
  if (!launch.loan) {
    sendLaunch(launch, {});
    return true;
  }
  Twin& twin = *launch.identity->twin;
  Owned<cl_command_queue>& reader = twin.readers[launch.device];
  if (!reader) reader.reset(next.clCreateCommandQueue(launch.context, launch.device, 0, nullptr));
  const std::string_view content = launch.loan->buffer->read(reader.get());
  if (content.empty()) return false;
  sendLaunch(launch, content);
  twin.buffers.takeBack(std::move(launch.loan->buffer), reader.get());
  return true;
}

class Collector {
 public:
  // Never destroyed, since its thread may outlive `exit`.
  static Collector& instance() {
    static Collector* const collector = new Collector;
    return *collector;
  }

  void add(cl_command_queue queue, Launch launch) {
    const auto flags = valueOf<cl_bitfield>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    std::lock_guard lock(mutex_);
    if (!isStarted_) start();
    if (std::exchange(isAsleep_, false)) changed_.notify_all();
    Running& running = running_[queue];
    running.isInOrder = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    running.launches.push_back(std::move(launch));
    if (isOver_) reportLosses();
  }

  // Reading would queue up behind a launch that is still running, so then it is left to the thread.
  void catchUp() {
    if (getpid() != process_) return;
    std::unique_lock lock(mutex_);
    findFinished();
    if (isOver_) {
      // An exit handler of the program's has come after ours, and the thread is gone.
      send(std::exchange(finished_, {}));
      reportLosses();
    } else if (running_.empty() && isQuickToSend()) {
      sendFinished(lock);
    } else if (running_.empty()) {
      awaitSending(lock, patience);
    }
  }

  // If the thread is stuck, kclock gets no farewell, and says that launches may be missing.
  void finish() {
    if (getpid() != process_ || isFinishing_.exchange(true)) return;
    std::unique_lock lock(mutex_);
    findFinished();
    isOver_ = awaitSending(lock, patienceAtExit);
    if (isOver_) reportLosses();
  }

 private:
  struct Running {
    bool isInOrder;
    std::list<Launch> launches;
  };

  // The exit handler comes this late so that it runs before the driver's.
  void start() {
    isStarted_ = true;
    std::atexit(finishCollecting);
    startThread([this] { run(); });
  }

  bool awaitSending(std::unique_lock<std::mutex>& lock, std::chrono::milliseconds limit) {
    if (!finished_.empty()) changed_.notify_all();
    return hasSent_.wait_for(lock, limit, [&] { return sent_ == found_; });
  }

  void reportLosses() {
    std::map<Device*, uint32_t> stillRunning;
    for (const auto& [queue, running] : running_) {
      for (const Launch& launch : running.launches) stillRunning[&launch.identity->twin->device]++;
    }
    for (Device* device : Device::connected()) {
      Message message(MessageKind::closing);
      device->channel().tell(message.word(device->unfinished + stillRunning[device])
                                 .word(false)
                                 .word(device->lackedMemory.load()));
    }
  }

  void findFinished() {
    for (auto queue = running_.begin(); queue != running_.end();) {
      auto& [isInOrder, launches] = queue->second;
      for (auto launch = launches.begin(); launch != launches.end();) {
        const auto current = launch++;
        if (statusOf(*current) <= CL_COMPLETE) {
          finished_.splice(finished_.end(), launches, current);
          found_++;
        } else if (isInOrder) {
          break;
        }
      }
      queue = launches.empty() ? running_.erase(queue) : std::next(queue);
    }
  }

  // Then the thread that has waited does it, which costs far less than waking ours and waiting for that.
  bool isQuickToSend() const {
    if (isSending_ || finished_.size() != 1) return false;
    const auto& loan = finished_.front().loan;
    return !loan || loan->buffer->isQuickToRead();
  }

  // It sleeps only after a whole period with nothing new, so that a busy program need not wake it.
  void run() {
    std::unique_lock lock(mutex_);
    for (uint64_t foundBefore = 0; !isOver_;) {
      findFinished();
      if (!finished_.empty() && !isSending_) {
        sendFinished(lock);
        continue;
      }
      isAsleep_ = running_.empty() && finished_.empty() && std::exchange(foundBefore, found_) == found_;
      if (isAsleep_) {
        changed_.wait(lock);
      } else {
        changed_.wait_for(lock, pollPeriod);
      }
    }
  }

  // One thread at a time, since a device's slots go out in order.
  void sendFinished(std::unique_lock<std::mutex>& lock) {
    std::list<Launch> batch = std::exchange(finished_, {});
    const size_t count = batch.size();
    isSending_ = true;
    lock.unlock();
    send(std::move(batch));
    lock.lock();
    isSending_ = false;
    sent_ += count;
    hasSent_.notify_all();
    // Our thread left these alone meanwhile, and would find them only a period later.
    if (!finished_.empty()) changed_.notify_all();
  }

  static void send(std::list<Launch> batch) {
    for (; !batch.empty(); batch.pop_front()) {
      if (!collect(batch.front())) batch.front().identity->twin->device.unfinished++;
    }
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable changed_, hasSent_;
  std::map<cl_command_queue, Running> running_;
  std::list<Launch> finished_;
  uint64_t found_ = 0, sent_ = 0;
  std::atomic<bool> isFinishing_{false};
  bool isStarted_ = false, isOver_ = false, isSending_ = false, isAsleep_ = false;
};

}  // namespace

void collectWhenFinished(cl_command_queue queue, Launch launch) {
  Collector::instance().add(queue, std::move(launch));
}

void collectFinished() {
  Collector::instance().catchUp();
}

void finishCollecting() {
  Collector::instance().finish();
}

}  // namespace kclock
