#include "announcement.hpp"

namespace kclock {

uint64_t linesOf(const Submission& submission) {
  constexpr uint32_t warpThreads = 32;
  uint64_t lines = 0;
  for (const Launch& launch : submission.launches) {
    const Dispatch& dispatch = launch.dispatch;
    const uint64_t blocks = uint64_t{dispatch.grid[0]} * dispatch.grid[1] * dispatch.grid[2];
    if (launch.setting.isOn) lines += blocks * ((dispatch.threads + warpThreads - 1) / warpThreads);
  }
  return lines;
}

std::vector<wire::Launch> announcementsOf(const Submission& submission,
                                          const std::vector<uint64_t>& dropped) {
  std::vector<wire::Launch> messages;
  for (const Launch& launch : submission.launches) {
    if (launch.choice == Choice::idle) continue;
    const KernelState& kernel = *launch.kernel;
    wire::Launch& message = messages.emplace_back();
    message.kernel = kernel.number;
    message.choice = launch.choice;
    message.treatment = *kernel.treatment;
    message.grid = wire::tripleOf(launch.dispatch.grid);
    if (kernel.number < dropped.size()) message.droppedSoFar = dropped[kernel.number];
    if (submission.elapsedNs > 0) {
      wire::Anchors& anchors = message.anchors.emplace();
      anchors.bits = 64;
      anchors.end = submission.elapsedNs;
    }
    message.submittedAt = std::chrono::nanoseconds(submission.enteredAt.time_since_epoch()).count();
    wire::CudaLaunch& cuda = message.cuda.emplace();
    cuda.sequence = submission.sequence;
    cuda.threads = launch.dispatch.threads;
    cuda.hasProbes = launch.setting.isOn;
    cuda.route = submission.route;
    cuda.certainty = launch.certainty;
  }
  return messages;
}

}  // namespace kclock
