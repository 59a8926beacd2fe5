// What the shim remembers of kernels and of their launches in one context.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "../channel/channel.hpp"
#include "images.hpp"
#include "switch.hpp"

namespace kclock {

// A launch, or a kernel node of a graph. Sizes that are not known are zero.
struct Dispatch {
  std::shared_ptr<const Entry> entry;
  // Where it runs, if the stream does not decide that.
  cu::Context context;
  uint32_t grid[3];
  uint32_t threads;

  // A kernel that may be in the body of a conditional node, where it runs any number of times.
  bool isConditional() const { return grid[0] == 0; }
};

Dispatch dispatchOf(cu::Function function, const unsigned (&grid)[3], const unsigned (&block)[3]);

// The link of one image.
struct LinkState {
  cu::Address address = 0;
  uint32_t firstKernel = 0;
  Obstacle obstacle = Obstacle::none;
  // Until a launch that wrote it has finished, every stream writes it for itself.
  bool isWritten = false;
  std::set<StreamId> writers;
};

struct KernelState {
  uint32_t number;
  // Null without probes.
  std::shared_ptr<LinkState> link;
  Obstacle obstacle;
  // Absent until it is first launched with the profiler on.
  std::optional<Treatment> treatment;
  Switch probes;
};

struct Launch {
  std::shared_ptr<KernelState> kernel;
  Dispatch dispatch;
  Choice choice = Choice::idle;
  Switch::Setting setting{};
  // The link is written by the time that it runs.
  bool hasLink = false;
};

// One call of the program's: a launch, or all the launches of a graph.
struct Submission {
  StreamId stream;
  uint64_t sequence;
  bool isGraph;
  // It may begin before the one ahead of it in its stream has finished.
  bool startsEarly;
  std::vector<Launch> launches;
  // Only if it is timed.
  cu::Event start = nullptr;
  // Null while the program's call is under way.
  cu::Event end = nullptr;
  uint64_t elapsedNs = 0;
  std::chrono::steady_clock::time_point enteredAt = std::chrono::steady_clock::now();
};

}  // namespace kclock
