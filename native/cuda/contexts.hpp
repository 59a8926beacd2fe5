// Finds the recorder for a launch, and ends it with its context.
#pragma once

#include <functional>

#include "recorder.hpp"

namespace kclock {

// Brackets one call that launches. It does nothing in a stream that is being captured, where nothing runs.
class Submitting {
 public:
  Submitting(cu::Function function, const cu::LaunchConfig& config);
  Submitting(cu::GraphExec graph, cu::Stream stream);

  // Passes the call's result on.
  cu::Result finish(cu::Result result);

 private:
  cu::Stream stream_;
  std::shared_ptr<Recorder> recorder_;
  std::optional<Flight::Ticket> ticket_;
};

void setProfiler(bool isOn);

// The program has waited for a stream or a context. Null means the current one.
void afterWait(cu::Context context);
void forgetImage(const Image& image);

// Each is given the program's call.
cu::Result destroyContext(cu::Context context, const std::function<cu::Result()>& call);
cu::Result resetPrimaryContext(cu::Device device, const std::function<cu::Result()>& call);
// For calls that destroy a context only if they give up its last reference.
cu::Result releasePrimaryContext(cu::Device device, const std::function<cu::Result()>& call);

}  // namespace kclock
