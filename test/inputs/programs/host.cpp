// `host SCENARIO MODULE [NUMBER...]` uses Vulkan in one of the ways that the layer must follow, and prints
// what its kernels computed. It knows nothing of kclock.

#include "host.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

namespace {

using Numbers = std::vector<uint32_t>;

// One submit for each number, with that many work-groups.
void each(Host& host, const Numbers& sizes) {
  const VkPipeline pipeline = host.pipeline();
  const VkCommandBuffer reused = host.allocate();
  for (uint32_t groups : sizes) {
    host.run({host.record(reused, pipeline, {0, 1},
                          [&](auto commands) { vkCmdDispatch(commands, groups, 1, 1); })});
  }
}

// One submit for each number, in which a single work-group does that many steps.
void steps(Host& host, const Numbers& amounts) {
  const VkPipeline pipeline = host.pipeline();
  for (uint32_t amount : amounts) host.run({host.dispatch(pipeline, {0, amount}, 1)});
}

// One command buffer with a dispatch for each number. A 0 stands for a barrier.
void together(Host& host, const Numbers& sizes) {
  host.run({host.record(host.allocate(), host.pipeline(), {0, 1}, [&](auto commands) {
    for (uint32_t groups : sizes) groups ? vkCmdDispatch(commands, groups, 1, 1) : Host::barrier(commands);
  })});
}

void resubmit(Host& host, const Numbers&) {
  const VkPipeline pipeline = host.pipeline();
  const VkCommandBuffer three = host.dispatch(pipeline, {0, 1}, 3), five = host.dispatch(pipeline, {1, 1}, 5);
  host.run({three});
  host.submit({three});
  host.submit({three});
  host.run({three, five, three, three});
}

void secondary(Host& host, const Numbers&) {
  const VkPipeline pipeline = host.pipeline();
  const VkCommandBuffer three = host.dispatch(pipeline, {0, 1}, 3, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const VkCommandBuffer five = host.dispatch(pipeline, {1, 1}, 5, VK_COMMAND_BUFFER_LEVEL_SECONDARY);
  const VkCommandBuffer primary = host.record(host.allocate(), pipeline, {2, 1}, [&](auto commands) {
    vkCmdDispatch(commands, 2, 1, 1);
    Host::barrier(commands);
    const VkCommandBuffer inner[] = {three, five, three};
    vkCmdExecuteCommands(commands, 3, inner);
    vkCmdExecuteCommands(commands, 1, &five);
  });
  host.run({primary, primary});
}

// The size of each launch is known only on the device, and the last has no work-groups at all.
void indirect(Host& host, const Numbers&) {
  const VkCommandBuffer launch = host.record(host.allocate(), host.pipeline(), {0, 1}, [&](auto commands) {
    vkCmdDispatchIndirect(commands, host.buffer, 8 * sizeof *host.cells);
  });
  for (const Numbers& grid : {Numbers{4, 3, 2}, Numbers{7, 1, 1}, Numbers{0, 1, 1}}) {
    std::copy(grid.begin(), grid.end(), host.cells + 8);
    host.run({launch});
  }
}

void base(Host& host, const Numbers&) {
  const VkPipeline pipeline = host.pipeline(1, VK_PIPELINE_CREATE_DISPATCH_BASE);
  host.run({host.record(host.allocate(), pipeline, {0, 1},
                        [](auto commands) { vkCmdDispatchBase(commands, 10, 20, 0, 2, 1, 1); })});
}

// Thread N records and submits 20 launches of N + 1 work-groups.
void threads(Host& host, const Numbers&) {
  const VkPipeline pipeline = host.pipeline();
  std::mutex queue;
  const auto work = [&](uint32_t number, VkCommandBuffer buffer) {
    const VkFenceCreateInfo info{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (int round = 0; round < 20; round++) {
      VkFence fence;
      CHECK(vkCreateFence(host.device, &info, nullptr, &fence));
      host.record(buffer, pipeline, {number, 1},
                  [&](auto commands) { vkCmdDispatch(commands, number + 1, 1, 1); });
      {
        std::lock_guard lock(queue);
        host.submit({buffer}, 0, fence);
      }
      CHECK(vkWaitForFences(host.device, 1, &fence, true, UINT64_MAX));
      vkDestroyFence(host.device, fence, nullptr);
    }
  };
  std::vector<std::thread> workers;
  for (uint32_t number = 0; number < 4; number++) workers.emplace_back(work, number, host.allocate());
  for (auto& worker : workers) worker.join();
}

constexpr uint64_t go = 1, done = 2;

// Submits a launch that waits for the semaphore to reach `go`, and then raises it to `done`.
VkSemaphore submitGated(Host& host, uint32_t groups) {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
  VkSemaphore semaphore;
  CHECK(vkCreateSemaphore(host.device, &info, nullptr, &semaphore));
  const VkSemaphoreSubmitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, nullptr, semaphore, go,
                                   VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT};
  VkSemaphoreSubmitInfo signal = wait;
  signal.value = done;
  const VkCommandBufferSubmitInfo commands{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr,
                                           host.dispatch(host.pipeline(), {0, 1}, groups)};
  const VkSubmitInfo2 batch{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 1, &wait, 1, &commands, 1, &signal};
  CHECK(host.load<PFN_vkQueueSubmit2>("vkQueueSubmit2")(host.queues[0], 1, &batch, VK_NULL_HANDLE));
  return semaphore;
}

void openGate(Host& host, VkSemaphore semaphore) {
  const VkSemaphoreSignalInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, semaphore, go};
  CHECK(vkSignalSemaphore(host.device, &info));
}

// The work waits for a signal that is given only after the submit has returned.
void lateSignal(Host& host, const Numbers&) {
  const VkSemaphore semaphore = submitGated(host, 3);
  openGate(host, semaphore);
  const VkSemaphoreWaitInfo finished{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &done};
  CHECK(vkWaitSemaphores(host.device, &finished, UINT64_MAX));
  vkDestroySemaphore(host.device, semaphore, nullptr);
}

// As above, with an event. The specification frowns on it, but programs do it.
void lateEvent(Host& host, const Numbers&) {
  const VkEventCreateInfo info{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
  VkEvent event;
  CHECK(vkCreateEvent(host.device, &info, nullptr, &event));
  host.submit({host.record(host.allocate(), host.pipeline(), {0, 1}, [&](auto commands) {
    vkCmdWaitEvents(commands, 1, &event, VK_PIPELINE_STAGE_HOST_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0,
                    nullptr, 0, nullptr, 0, nullptr);
    vkCmdDispatch(commands, 3, 1, 1);
  })});
  CHECK(vkSetEvent(host.device, event));
  CHECK(vkDeviceWaitIdle(host.device));
  vkDestroyEvent(host.device, event, nullptr);
}

void deviceMasks(Host& host, const Numbers&) {
  static const uint32_t mask = 1;
  static const VkDeviceGroupSubmitInfo group{
      VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO, nullptr, 0, nullptr, 1, &mask};
  host.submit({host.dispatch(host.pipeline(), {0, 1}, 3)}, 0, VK_NULL_HANDLE, &group);
  CHECK(vkDeviceWaitIdle(host.device));
}

// Four pipelines of one module. Two are alike, one has another constant, and one has a name.
void variants(Host& host, const Numbers& namesModule) {
  const VkPipeline named = host.pipeline(1);
  host.name(VK_OBJECT_TYPE_PIPELINE, named, "named \x1b[31mpipeline");
  if (!namesModule.empty()) host.name(VK_OBJECT_TYPE_SHADER_MODULE, host.module, "named module");
  host.run({host.dispatch(host.pipeline(1), {0, 1}, 2), host.dispatch(host.pipeline(1), {1, 1}, 3),
            host.dispatch(host.pipeline(7), {2, 1}, 4), host.dispatch(named, {3, 1}, 6)});
}

void inlineModule(Host& host, const Numbers&) {
  host.run({host.dispatch(host.pipeline(1, 0, true), {0, 1}, 3)});
}

void shaderObject(Host& host, const Numbers&) {
  VkShaderCreateInfoEXT info{static_cast<VkStructureType>(1000482002),
                             host.stageChain,
                             0,
                             VK_SHADER_STAGE_COMPUTE_BIT,
                             0,
                             VK_SHADER_CODE_TYPE_SPIRV_EXT,
                             host.code.size(),
                             host.code.data(),
                             "main",
                             1,
                             &host.setLayout,
                             1,
                             &host.pushRange};
  VkShaderEXT shader;
  CHECK(host.load<PFN_vkCreateShadersEXT>("vkCreateShadersEXT")(host.device, 1, &info, nullptr, &shader));
  host.run({host.record(host.allocate(), host.pipeline(7), {0, 1}, [&](auto commands) {
    host.load<PFN_vkCmdBindShadersEXT>("vkCmdBindShadersEXT")(commands, 1, &info.stage, &shader);
    vkCmdDispatch(commands, 3, 1, 1);
  })});
  host.load<PFN_vkDestroyShaderEXT>("vkDestroyShaderEXT")(host.device, shader, nullptr);
}

// Lavapipe has sub-groups of 8 where the processor has AVX.
template <void (*play)(Host&, const Numbers&)>
void withRequiredWidth(Host& host, const Numbers& numbers) {
  static const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, 8};
  host.stageChain = &required;
  play(host, numbers);
}

// Fills a pipeline cache, prints its size, and makes the same pipeline again from a copy of it.
void pipelineCache(Host& host, const Numbers&) {
  std::vector<char> data;
  for (uint32_t groups : {3, 5}) {
    const VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0,
                                         data.size(), data.data()};
    CHECK(vkCreatePipelineCache(host.device, &info, nullptr, &host.cache));
    host.run({host.dispatch(host.pipeline(7), {0, 1}, groups)});
    size_t size;
    CHECK(vkGetPipelineCacheData(host.device, host.cache, &size, nullptr));
    data.resize(size);
    CHECK(vkGetPipelineCacheData(host.device, host.cache, &size, data.data()));
    vkDestroyPipelineCache(host.device, host.cache, nullptr);
    std::printf("%zu bytes\n", size);
  }
}

// Two pipelines in one call. It uses the first, whatever the call says.
void pair(Host& host, const Numbers&) {
  VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
  info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                nullptr,
                0,
                VK_SHADER_STAGE_COMPUTE_BIT,
                host.module,
                "main"};
  info.layout = host.layout;
  const VkComputePipelineCreateInfo infos[] = {info, info};
  VkPipeline pipelines[2];
  std::printf("%d\n", vkCreateComputePipelines(host.device, VK_NULL_HANDLE, 2, infos, nullptr, pipelines));
  host.run({host.dispatch(pipelines[0], {0, 1}, 3)});
  for (VkPipeline pipeline : pipelines) vkDestroyPipeline(host.device, pipeline, nullptr);
}

// A second device comes and goes while the first has work in flight.
void twoDevices(Host& host, const Numbers&) {
  const VkCommandBuffer three = host.dispatch(host.pipeline(), {0, 1}, 3);
  host.submit({three});
  {
    Host other(host.file, {});
    other.run({other.dispatch(other.pipeline(7), {1, 1}, 5), other.dispatch(other.pipeline(), {2, 1}, 4)});
    other.print();
  }
  host.run({three});
}

// A draw between two dispatches. The module must have a vertex shader too.
void draws(Host& host, const Numbers&) {
  const VkSubpassDescription subpass{};
  const VkRenderPassCreateInfo passInfo{
      VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &subpass};
  VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO};
  begin.renderArea.extent = {1, 1};
  CHECK(vkCreateRenderPass(host.device, &passInfo, nullptr, &begin.renderPass));
  const VkFramebufferCreateInfo frameInfo{
      VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, begin.renderPass, 0, nullptr, 1, 1, 1};
  CHECK(vkCreateFramebuffer(host.device, &frameInfo, nullptr, &begin.framebuffer));
  host.run({host.record(host.allocate(), host.pipeline(), {0, 1}, [&](auto commands) {
    host.bindForDrawing(commands, host.vertexPipeline(begin.renderPass));
    vkCmdDispatch(commands, 3, 1, 1);
    Host::barrier(commands);
    vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
    vkCmdDraw(commands, 3, 1, 0, 0);
    vkCmdEndRenderPass(commands);
    Host::barrier(commands);
    vkCmdDispatch(commands, 5, 1, 1);
  })});
  vkDestroyFramebuffer(host.device, begin.framebuffer, nullptr);
  vkDestroyRenderPass(host.device, begin.renderPass, nullptr);
}

// Ten rounds with a launch on each queue. They use two kernels (0), one kernel (1) or one command buffer (2).
// The second number is a launch's steps.
void twoQueues(Host& host, const Numbers& numbers) {
  const uint32_t sharing = numbers.at(0), steps = numbers.at(1);
  const VkPipeline first = host.pipeline(1), second = sharing ? first : host.pipeline(7);
  const VkCommandBuffer left = host.dispatch(first, {0, steps}, 200);
  const VkCommandBuffer right = sharing == 2 ? left : host.dispatch(second, {1, steps}, 300);
  host.run({left}, 0);
  // With a third number, the second queue is first used while the first is at work.
  host.run({right}, numbers.size() > 2 ? 0 : 1);
  for (int round = 1; round < 10; round++) {
    host.submit({left}, 0);
    host.submit({right}, 1);
    for (VkQueue queue : host.queues) CHECK(vkQueueWaitIdle(queue));
  }
}

// Two launches, and then the end that the number names: 0 for exit(3), or else that signal.
void abrupt(Host& host, const Numbers& signal) {
  each(host, {3, 5});
  host.print();
  if (signal[0]) std::raise(signal[0]);
  std::exit(3);
}

// Launches without end, until a signal handler calls exit().
void exitInHandler(Host& host, const Numbers&) {
  const VkCommandBuffer launch = host.dispatch(host.pipeline(), {0, 0}, 20000);
  host.run({launch});
  // The signal comes while the layer waits for kclock, which is stopped, to take the next launch's records.
  kill(getppid(), SIGSTOP);
  std::signal(SIGALRM, [](int) {
    kill(getppid(), SIGCONT);
    std::exit(4);
  });
  ualarm(500'000, 0);
  for (;;) host.run({launch});
}

// One launch ends, and one can never start. The program leaves by exit() (0) or by _exit() (1).
void unfinished(Host& host, const Numbers& how) {
  each(host, {3});
  submitGated(host, 5);
  how[0] ? _exit(0) : std::exit(0);
}

// The end of a launch is found by polling, and the program leaves at once.
void polls(Host& host, const Numbers&) {
  const VkSemaphore semaphore = submitGated(host, 3);
  openGate(host, semaphore);
  for (uint64_t value = 0; value < done;) CHECK(vkGetSemaphoreCounterValue(host.device, semaphore, &value));
  _exit(0);
}

// Two launches, a wait for a line of input, and two more.
void paused(Host& host, const Numbers&) {
  each(host, {3, 5});
  host.print();
  std::getchar();
  each(host, {30000, 30000});
}

// The child holds the layer's state and connection, and runs its exit handlers.
void forks(Host& host, const Numbers&) {
  each(host, {3});
  if (fork() == 0) std::exit(0);
  wait(nullptr);
  each(host, {5});
}

void idle(Host& host, const Numbers& makesKernel) {
  if (!makesKernel.empty()) host.pipeline();
}

// The feature that the layer needs is in this chain, and off. The chain is read-only, and its first link ends
// where readable memory does.
const void* guardedFeatures() {
  const size_t page = getpagesize();
  auto* memory = static_cast<char*>(mmap(nullptr, 2 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  auto* second =
      new (memory) VkPhysicalDeviceVulkan12Features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  second->timelineSemaphore = VK_TRUE;
  using First = VkPhysicalDeviceSynchronization2Features;
  auto* first = new (memory + page - sizeof(First))
      First{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES, second, VK_TRUE};
  mprotect(memory, page, PROT_READ);
  mprotect(memory + page, page, PROT_NONE);
  return first;
}

// A structure with a single feature, for extensions that older headers lack.
struct OneFeature {
  uint32_t sType;
  const void* pNext;
  VkBool32 isEnabled;
};
const OneFeature maintenance5{1000470000, nullptr, VK_TRUE}, shaderObjects{1000482000, nullptr, VK_TRUE};

const void* vertexStores() {
  static VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  features.features.vertexPipelineStoresAndAtomics = VK_TRUE;
  return &features;
}

struct Scenario {
  std::function<void(Host&, const Numbers&)> play;
  Setup setup;
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, Scenario> scenarios{
      {"each", {each}},
      {"vulkan-1.0", {each, {VK_API_VERSION_1_0}}},
      {"steps", {steps}},
      {"together", {together}},
      {"resubmit", {resubmit}},
      {"secondary", {secondary}},
      {"indirect", {indirect}},
      {"base", {base}},
      {"threads", {threads}},
      {"late-signal", {lateSignal, {VK_API_VERSION_1_3, guardedFeatures()}}},
      {"late-event", {lateEvent}},
      {"device-masks", {deviceMasks}},
      {"variants", {variants}},
      {"inline-module", {inlineModule, {VK_API_VERSION_1_3, &maintenance5, {"VK_KHR_maintenance5"}}}},
      {"shader-object", {shaderObject, {VK_API_VERSION_1_3, &shaderObjects, {"VK_EXT_shader_object"}}}},
      {"required-width", {withRequiredWidth<each>, {VK_API_VERSION_1_3}}},
      {"required-width-object",
       {withRequiredWidth<shaderObject>, {VK_API_VERSION_1_3, &shaderObjects, {"VK_EXT_shader_object"}}}},
      {"pipeline-cache", {pipelineCache}},
      {"pair", {pair}},
      {"two-devices", {twoDevices}},
      {"draws", {draws, {VK_API_VERSION_1_1, vertexStores()}}},
      {"two-queues", {twoQueues, {VK_API_VERSION_1_1, nullptr, {}, 2}}},
      {"abrupt", {abrupt}},
      {"exit-in-handler", {exitInHandler}},
      {"unfinished", {unfinished, {VK_API_VERSION_1_3, guardedFeatures()}}},
      {"polls", {polls, {VK_API_VERSION_1_3, guardedFeatures()}}},
      {"paused", {paused}},
      {"forks", {forks}},
      {"idle", {idle}},
  };
  const Scenario& scenario = scenarios.at(argv[1]);
  Numbers numbers;
  for (int index = 3; index < argc; index++) numbers.push_back(std::atoi(argv[index]));
  Host host(argv[2], scenario.setup);
  scenario.play(host, numbers);
  host.print();
}
