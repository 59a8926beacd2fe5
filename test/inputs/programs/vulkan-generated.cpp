// `vulkan-generated MODULE` has one dispatch of its own and one that the device generates, and prints what
// they computed. It needs headers with VK_EXT_device_generated_commands.

#include "host.hpp"

#define LOAD(name) host.load<PFN_##name>(#name)

int main(int, char** argv) {
  VkPhysicalDeviceVulkan12Features addresses{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  addresses.bufferDeviceAddress = VK_TRUE;
  const VkPhysicalDeviceDeviceGeneratedCommandsFeaturesEXT features{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DEVICE_GENERATED_COMMANDS_FEATURES_EXT, &addresses, VK_TRUE};
  Host host(argv[1],
            {VK_API_VERSION_1_3, &features, {"VK_KHR_maintenance5", "VK_EXT_device_generated_commands"}});

  const VkIndirectCommandsLayoutTokenEXT token{VK_STRUCTURE_TYPE_INDIRECT_COMMANDS_LAYOUT_TOKEN_EXT, nullptr,
                                               VK_INDIRECT_COMMANDS_TOKEN_TYPE_DISPATCH_EXT};
  const VkDispatchIndirectCommand grid{5, 1, 1};
  const VkIndirectCommandsLayoutCreateInfoEXT layoutInfo{
      VK_STRUCTURE_TYPE_INDIRECT_COMMANDS_LAYOUT_CREATE_INFO_EXT,
      nullptr,
      0,
      VK_SHADER_STAGE_COMPUTE_BIT,
      sizeof grid,
      host.layout,
      1,
      &token};
  const VkGeneratedCommandsPipelineInfoEXT pipeline{VK_STRUCTURE_TYPE_GENERATED_COMMANDS_PIPELINE_INFO_EXT,
                                                    nullptr, host.pipeline()};
  VkGeneratedCommandsInfoEXT info{VK_STRUCTURE_TYPE_GENERATED_COMMANDS_INFO_EXT, &pipeline,
                                  VK_SHADER_STAGE_COMPUTE_BIT};
  CHECK(LOAD(vkCreateIndirectCommandsLayoutEXT)(host.device, &layoutInfo, nullptr,
                                                &info.indirectCommandsLayout));
  // Lavapipe's addresses are the host's.
  static uint64_t scratch[1024];
  info.indirectAddress = reinterpret_cast<uintptr_t>(&grid);
  info.indirectAddressSize = sizeof grid;
  info.preprocessAddress = reinterpret_cast<uintptr_t>(scratch);
  info.preprocessSize = sizeof scratch;
  info.maxSequenceCount = 1;

  host.run({host.record(host.allocate(), pipeline.pipeline, {0, 1}, [&](auto commands) {
    vkCmdDispatch(commands, 3, 1, 1);
    LOAD(vkCmdExecuteGeneratedCommandsEXT)(commands, VK_FALSE, &info);
  })});
  LOAD(vkDestroyIndirectCommandsLayoutEXT)(host.device, info.indirectCommandsLayout, nullptr);
  host.print();
}
