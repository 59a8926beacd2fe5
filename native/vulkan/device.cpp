#include "device.hpp"

#include <unistd.h>

#include <cstdlib>

namespace kclock {
namespace {

pid_t exitingProcess = 0;

// Many programs exit without destroying their device. This runs before the driver's own exit handlers, as
// those were registered earlier.
void finishAtExit() {
  if (getpid() != exitingProcess) return;
  for (const auto& [key, device] : devices().snapshot()) {
    if (Recorder* recorder = device->recorder()) recorder->readback.finish();
  }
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
    exitingProcess = getpid();
    std::atexit(finishAtExit);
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
