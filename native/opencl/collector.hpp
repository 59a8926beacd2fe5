// Sends kclock the launches that have finished, from a thread of its own. These functions throw nothing.
#pragma once

#include "launch.hpp"

namespace kclock {

// Once, when the layer is loaded.
void prepareCollecting();

void collectWhenFinished(Launch launch);

// For a thread that has just waited for the device: what it has seen finish is then in the trace, even if the
// program crashes next. It waits only briefly for the reading and for kclock, and not at all while other
// launches run.
void collectFinished();

}  // namespace kclock
