#include "device.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <future>

namespace kclock {
namespace {

std::atomic<pid_t> exitingProcess{0};

void finishAll() {
  for (const auto& [key, device] : devices().snapshot()) {
    if (Recorder* recorder = device->recorder()) recorder->finish();
  }
}

// Many programs exit without destroying their device. This runs before the driver's own exit handlers, as
// those were registered earlier. A signal handler may have called exit() while this very thread held one of
// the layer's locks, so another thread does the work, and is given up on after a while.
void finishAtExit() {
  if (getpid() != exitingProcess) return;
  std::packaged_task<void()> task(finishAll);
  const auto finished = task.get_future();
  std::thread(std::move(task)).detach();
  finished.wait_for(std::chrono::seconds(3));
}

}  // namespace

Device::~Device() {
  // Command buffers hold tickets, which go back to the recorder's pool.
  for (const auto& [handle, state] : commandBuffers.snapshot()) commandBuffers.remove(handle);
  delete recorder_.exchange(nullptr);
}

Recorder* Device::startRecorder() {
  std::call_once(started_, [this] {
    auto ring = ringSlots ? Ring::create(driver, ringSlots) : nullptr;
    if (!ring) return;
    recorder_ = new Recorder(driver, std::move(ring), channel);
    if (exitingProcess.exchange(getpid()) == 0) std::atexit(finishAtExit);
  });
  return recorder_;
}

Registry<void*, Device*>& devices() {
  // Never destroyed: the program's own static destructors may still call Vulkan.
  static auto* all = new Registry<void*, Device*>;
  return *all;
}

Device& deviceOf(const void* handle) {
  return *devices().find(dispatchKey(handle));
}

}  // namespace kclock
