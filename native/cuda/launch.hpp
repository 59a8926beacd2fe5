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

// A call of the program's that launches.
struct Call {
  std::vector<Dispatch> dispatches;
  cu::Stream stream;
  // That of the stream.
  cu::Context context;
  // A guest runs in another context than the one whose buffer its probes write to. It is not recorded, and
  // is followed only so that no other launch gets its records.
  CudaRoute route;
  // It may begin before the launch ahead of it in its stream has finished.
  bool startsEarly;
  bool isProfilerOn;
  // False for a guest whose stream cannot write to its host's memory. That of a green context can.
  bool sharesMemory = true;
};

// A word for the device, which goes into a stream ahead of a launch.
struct Write {
  cu::Address address;
  uint32_t word;
};

// The word that lets the header's zones record, while it is not zero.
struct Gate {
  Write opening;
  Switch zones;
};

// The switchboard of one image.
struct SwitchboardState {
  cu::Address address = 0;
  uint32_t firstKernel = 0;
  Refusal refusal = Refusal::none;
  // Until a launch that wrote it has finished, every stream writes it for itself.
  bool isWritten = false;
  std::set<StreamId> writers;
};

struct KernelState {
  uint32_t number;
  // Null without probes.
  std::shared_ptr<SwitchboardState> switchboard;
  Refusal refusal;
  // Absent until it is first launched with the profiler on.
  std::optional<Treatment> treatment;
  Switch probes;
  // Only for a kernel that has its own block size.
  std::optional<wire::CudaShape> shape;
};

struct Launch {
  std::shared_ptr<KernelState> kernel;
  Dispatch dispatch;
  Choice choice = Choice::idle;
  Switch::Setting setting{};
  // The switchboard is written by the time that it runs.
  bool hasSwitchboard = false;
  // It has left the switch as it was.
  bool looksOn = false;
  CudaCertainty certainty = CudaCertainty::sure;
};

// One call of the program's: a launch, or all the launches of a graph.
struct Submission {
  StreamId stream;
  cu::Context context;
  // Counts the calls in the context, also those that are not followed.
  uint64_t sequence;
  CudaRoute route;
  bool startsEarly;
  std::vector<Launch> launches;
  std::shared_ptr<Gate> gate{};
  Switch::Setting gateSetting{};
  // How much of the buffer it takes at least.
  uint64_t lines = 0;
  // Only if it is timed.
  cu::Event start = nullptr;
  // Null while the program's call is under way.
  cu::Event end = nullptr;
  uint64_t elapsedNs = 0;
  std::chrono::steady_clock::time_point enteredAt = std::chrono::steady_clock::now();
};

}  // namespace kclock
