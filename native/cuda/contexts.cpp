#include "contexts.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "driver.hpp"
#include "graphs.hpp"
#include "process.hpp"

namespace kclock {
namespace {

using Recorders = std::map<cu::Context, std::shared_ptr<Recorder>>;

std::atomic<bool> isProfilerOn{false};
std::mutex recordersMutex;

// Never destroyed, since a program may launch from an exit handler.
Recorders& recorders() {
  static Recorders* const all = new Recorders;
  return *all;
}

Recorders copyOfRecorders() {
  const std::lock_guard lock(recordersMutex);
  return recorders();
}

std::shared_ptr<Recorder> existingRecorder(cu::Context context) {
  const std::lock_guard lock(recordersMutex);
  const auto found = recorders().find(context);
  return found == recorders().end() ? nullptr : found->second;
}

void forgetContext(cu::Context context) {
  images().removeAllIn(context);
  graphs().forgetModulesOf(context);
  const std::lock_guard lock(recordersMutex);
  recorders().erase(context);
}

// In the thread that is exiting.
thread_local bool hasFlushed = false;

void flushAll() {
  hasFlushed = true;
  whileRecording([] {
    for (const auto& [context, recorder] : copyOfRecorders()) recorder->flush();
  });
}

// Exit handlers run in reverse, and by now the driver and the runtime have entered theirs. One of the
// program's may run after ours and launch, and a handler that is entered then is the next to run.
void flushAtExit() {
  static std::atomic<bool> isEntered{false};
  if (!isEntered.exchange(true) || std::exchange(hasFlushed, false)) std::atexit(flushAll);
}

// A launch runs in the context of its stream.
std::shared_ptr<Recorder> recorderOf(cu::Stream stream) {
  cu::Context context = nullptr;
  if (driver().cuStreamGetCtx(stream, &context)) return nullptr;
  flushAtExit();
  if (const auto recorder = existingRecorder(context)) {
    if (recorder->isCurrent()) return recorder;
    recorder->abandon();
    forgetContext(context);
  }

  cu::Device device = 0;
  cu::GreenContext green = nullptr;
  if (!findDevice(device, context)) return nullptr;
  driver().cuStreamGetGreenCtx(stream, &green);
  const std::lock_guard lock(recordersMutex);
  if (!recorders().count(context)) {
    const Obstacle obstacle = green ? Obstacle::greenContext : Obstacle::none;
    recorders().emplace(context, std::make_shared<Recorder>(context, device, obstacle));
  }
  return recorders().at(context);
}

// An error means that the launch will fail too.
bool runsNow(cu::Stream stream) {
  cu::CaptureStatus status = cu::notCapturing;
  return driver().cuStreamIsCapturing(stream, &status) == cu::success && status == cu::notCapturing;
}

bool startsEarly(const cu::LaunchConfig& config) {
  return config.attributes &&
         std::any_of(config.attributes, config.attributes + config.attributeCount, [](const auto& attribute) {
           return attribute.id == cu::programmaticSerialisation && attribute.value[0] != 0;
         });
}

// Null unless it is active, since retaining it would make it so.
cu::Context activePrimaryContext(cu::Device device) {
  unsigned flags = 0;
  int isActive = 0;
  cu::Context context = nullptr;
  if (driver().cuDevicePrimaryCtxGetState(device, &flags, &isActive) || !isActive) return nullptr;
  if (driver().cuDevicePrimaryCtxRetain(&context, device)) return nullptr;
  driver().cuDevicePrimaryCtxRelease_v2(device);
  return context;
}

}  // namespace

Submitting::Submitting(cu::Function function, const cu::LaunchConfig& config) : stream_(config.stream) {
  if (!function || config.grid[0] == 0) return;
  whileRecording([&] {
    if (!runsNow(stream_)) {
      graphs().noteCaptured(function);
    } else if ((recorder_ = recorderOf(stream_))) {
      ticket_ = recorder_->begin({dispatchOf(function, config.grid, config.block)}, stream_, false,
                                 startsEarly(config), isProfilerOn);
    }
  });
}

Submitting::Submitting(cu::GraphExec graph, cu::Stream stream) : stream_(stream) {
  whileRecording([&] {
    if (!runsNow(stream_) || !(recorder_ = recorderOf(stream_))) return;
    const auto dispatches = graphs().dispatchesOf(graph, recorder_->context());
    ticket_ = recorder_->begin(dispatches, stream_, true, false, isProfilerOn);
  });
}

cu::Result Submitting::finish(cu::Result result) {
  if (ticket_) whileRecording([&] { recorder_->finish(*ticket_, stream_, result == cu::success); });
  return result;
}

void setProfiler(bool isOn) {
  isProfilerOn = isOn;
}

void afterWait(cu::Context context) {
  if (const auto recorder = existingRecorder(context ? context : currentContext())) recorder->afterWait();
}

void forgetImage(const Image& image) {
  for (const auto& [context, recorder] : copyOfRecorders()) recorder->forget(image);
  graphs().forget(image);
}

cu::Result destroyContext(cu::Context context, const std::function<cu::Result()>& call) {
  if (!isRecording() || !context) return call();
  if (const auto recorder = existingRecorder(context)) whileRecording([&] { recorder->close(); });
  const cu::Result result = call();
  if (result == cu::success) whileRecording([&] { forgetContext(context); });
  return result;
}

cu::Result resetPrimaryContext(cu::Device device, const std::function<cu::Result()>& call) {
  return destroyContext(isRecording() ? activePrimaryContext(device) : nullptr, call);
}

cu::Result releasePrimaryContext(cu::Device device, const std::function<cu::Result()>& call) {
  const cu::Context context = isRecording() ? activePrimaryContext(device) : nullptr;
  const auto recorder = context ? existingRecorder(context) : nullptr;
  if (recorder) recorder->drain(false);
  const auto paused = recorder ? recorder->pause() : std::unique_lock<std::timed_mutex>();
  const cu::Result result = call();
  if (!context || activePrimaryContext(device)) return result;
  whileRecording([&] {
    forgetContext(context);
    if (recorder) recorder->abandon();
  });
  return result;
}

}  // namespace kclock
