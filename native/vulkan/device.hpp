// What the layer keeps for each of the program's devices.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "../channel/channel.hpp"
#include "../channel/failure.hpp"
#include "driver.hpp"
#include "launches.hpp"
#include "passes.hpp"
#include "readback.hpp"
#include "ring.hpp"
#include "tickets.hpp"

namespace kclock {

struct Module {
  std::string code;
  std::string name;
};

// The program keeps its own pipeline or shader object, made exactly as it asked. The instrumented twin is
// bound only for the length of a dispatch, so nothing that the program queries or caches ever shows it.
struct Kernel {
  uint32_t id = 0;
  VkPipeline pipeline = VK_NULL_HANDLE;
  VkPipeline twinPipeline = VK_NULL_HANDLE;
  VkShaderEXT shader = VK_NULL_HANDLE;
  VkShaderEXT twinShader = VK_NULL_HANDLE;
  Refusal refusal = Refusal::none;
  std::shared_ptr<const Module> module;
  std::string name;
  // Decided at first use, because a program names its pipelines after it has made them.
  std::optional<Treatment> treatment;
};

struct CommandPool {
  uint32_t family;
  bool isProtected;
};

struct CommandBuffer {
  std::shared_ptr<const CommandPool> pool;
  bool isSecondary = false;
  bool isSimultaneous = false;
  std::shared_ptr<Kernel> bound = nullptr;
  LaunchList launches = {};
  Passes passes = {};
  bool lackedMemory = false;
};

// The command buffers of one batch, or of one vkCmdExecuteCommands.
using Sequence = std::vector<std::shared_ptr<CommandBuffer>>;

// Adds them from `next` on, and gives the first that cannot join: it is in the stretch already, or a
// suspended render pass ties it to something outside the sequence. Those that a pass ties to each other stay
// together.
size_t fillStretch(Stretch& stretch, const Sequence& sequence, size_t next);

// The objects that recording needs. They are made with the first compute kernel.
struct Recorder {
  Recorder(const Driver& driver, std::unique_ptr<Ring> madeRing, Channel& channel)
      : ring(std::move(madeRing)), tickets(driver), pools(driver), readback(driver, *ring, channel) {}

  ~Recorder() { finish(); }

  void finish() {
    if (tickets.hasFailed()) readback.lackedMemory = true;
    readback.finish();
  }

  std::unique_ptr<Ring> ring;
  TicketPool tickets;
  CommandPools pools;
  Readback readback;
};

struct Device {
  ~Device();

  // Null until `startRecorder` has succeeded.
  Recorder* recorder() const { return recorder_; }
  Recorder* startRecorder();

  Driver driver;
  Channel channel;
  // False if kclock is not listening. The program then calls the next layer directly.
  bool isWatched = false;
  // Zero if kclock will not record this device.
  uint32_t ringSlots = 0;
  bool selectsLaunches = false;
  // Whether the driver chooses among sub-groups of several widths, and whether it tells a pipeline's.
  bool hasSeveralWidths = false, tellsWidths = false;
  Refusal refusal = Refusal::none;
  // The family of each of the program's queues.
  std::multiset<uint32_t> queues;

  std::atomic<uint32_t> kernelCount{0};
  // Guards the names and the treatments of modules and kernels.
  std::mutex naming;
  CountingRegistry<VkShaderModule, std::shared_ptr<Module>> modules;
  CountingRegistry<VkPipeline, std::shared_ptr<Kernel>> pipelines;
  CountingRegistry<VkShaderEXT, std::shared_ptr<Kernel>> shaders;
  Registry<VkCommandPool, std::shared_ptr<const CommandPool>> commandPools;
  Registry<VkCommandBuffer, std::shared_ptr<CommandBuffer>> commandBuffers;

 private:
  Once starting_;
  std::atomic<Recorder*> recorder_{nullptr};
};

// Takes a device, a queue or a command buffer.
Device& deviceOf(const void* handle);
Registry<void*, Device*>& devices();
// Takes it out of those. Null if it must be left as it is, because the exit handler may be at work on it.
std::unique_ptr<Device> takeDevice(VkDevice handle);

Treatment treatmentOf(Device& device, Kernel& kernel);
// Gives the kernel up, and tells kclock why.
void reportRefusal(Device& device, Kernel& kernel, Refusal refusal);

}  // namespace kclock
