// `vulkan-corners SCENARIO MODULE` does what Vulkan allows and few programs do, and prints what its kernels
// computed.

#include <map>

#include "host.hpp"

namespace {

void once(Host& host) {
  host.run({host.dispatch(host.pipeline(), {0, 1}, 3)});
}

// The primary dispatches what the secondary has bound. That takes VK_NV_command_buffer_inheritance, whose
// behaviour lavapipe has without it.
void inherits(Host& host) {
  const VkCommandBuffer binds =
      host.record(host.allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY), host.pipeline(2), {0, 1}, [](auto) {});
  host.run({host.record(host.allocate(), host.pipeline(1), {0, 1}, [&](auto commands) {
    vkCmdDispatch(commands, 3, 1, 1);
    vkCmdExecuteCommands(commands, 1, &binds);
    vkCmdDispatch(commands, 5, 1, 1);
  })});
}

// Of two equal pipelines, the one that a command buffer does not use is destroyed.
void equalPipelines(Host& host) {
  const VkCommandBuffer early = host.dispatch(host.pipeline(), {0, 1}, 3);
  const VkPipeline kept = host.pipeline();
  vkDestroyPipeline(host.device, host.createPipeline(), nullptr);
  host.run({early, host.dispatch(kept, {0, 1}, 5)});
}

// A driver with VK_KHR_pipeline_binary would ignore the module. One without it ignores the binary.
void fromBinary(Host& host) {
  const uint64_t binary = 1;
  const struct {
    uint32_t sType;
    const void* pNext;
    uint32_t binaryCount;
    const uint64_t* pPipelineBinaries;
  } binaries{kclock::structureTypePipelineBinaryInfo, nullptr, 1, &binary};
  VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, &binaries};
  info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                nullptr,
                0,
                VK_SHADER_STAGE_COMPUTE_BIT,
                host.module,
                "main"};
  info.layout = host.layout;
  VkPipeline pipeline;
  CHECK(vkCreateComputePipelines(host.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
  host.run({host.dispatch(pipeline, {0, 1}, 3)});
  vkDestroyPipeline(host.device, pipeline, nullptr);
}

}  // namespace

int main(int, char** argv) {
  VkPhysicalDeviceVulkan12Features core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures model{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  core.vulkanMemoryModel = model.vulkanMemoryModel = VK_TRUE;
  const std::map<std::string, std::pair<void (*)(Host&), Setup>> scenarios{
      {"core-memory-model", {once, {VK_API_VERSION_1_2, &core}}},
      {"memory-model", {once, {VK_API_VERSION_1_2, &model}}},
      {"inherits", {inherits, {}}},
      {"equal-pipelines", {equalPipelines, {}}},
      {"from-binary", {fromBinary, {}}},
  };
  const auto& [play, setup] = scenarios.at(argv[1]);
  Host host(argv[2], setup);
  play(host);
  host.print();
}
