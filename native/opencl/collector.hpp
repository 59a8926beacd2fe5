// Sends kclock the launches that have finished, from a thread of its own. These functions throw nothing.
#pragma once

#include "launch.hpp"

namespace kclock {

// Once, when the layer is loaded.
void prepareCollecting();

// Before every launch, recorded or not.
void noteLaunch();
void collectWhenFinished(Launch launch);

// For a thread that has just waited for the device: what it has seen finish is then in the trace, even if the
// program crashes next. Records that must be fetched from the device are the exception: it does not wait for
// them while other recorded launches run, and only briefly where unrecorded ones may.
void collectFinished();

// Passes on the result of a call of the program's that may have waited.
template <typename Result>
Result afterWait(Result result, bool hasWaited = true) {
  if (hasWaited) collectFinished();
  return result;
}

}  // namespace kclock
