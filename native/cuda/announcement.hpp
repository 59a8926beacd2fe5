// What a submission means for the buffer, and what kclock is told of it.
#pragma once

#include "launch.hpp"

namespace kclock {

// At least: zones take more.
uint64_t linesOf(const Submission& submission);

// Once it has finished. `dropped` has the device's counts by kernel, as far as they could be read.
std::vector<wire::Launch> announcementsOf(const Submission& submission, const std::vector<uint64_t>& dropped);

}  // namespace kclock
