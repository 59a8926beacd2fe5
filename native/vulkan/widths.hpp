// Whether a twin has the sub-groups of its original.
//
// Intel's compilers choose a sub-group's width by the registers that a shader needs, so probes can halve it,
// and `gl_SubgroupSize` need not show that. kclock decides whether a kernel's results could depend on it.
#pragma once

#include "device.hpp"

namespace kclock {

// Whether the way in which a kernel is made leaves the driver no choice. `chain` and `flags` are those of its
// pipeline's stage, or of its shader object.
bool hasFixedWidth(const Device& device, const Kernel& kernel, const void* chain, VkFlags flags);

// For a kernel with a twin, where the driver had a choice.
Refusal compareWidths(const Device& device, const Kernel& kernel);

}  // namespace kclock
