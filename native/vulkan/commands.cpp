// Command buffers: each watched dispatch is put between two barriers, with its ticket filled in around it.
//
// The ring's cursor is copied before and after, and a record names its kernel. Those two attribute it to a
// launch with no launch id on the device, which queues would race for. A dispatch that is only observed gets
// two timestamps and no barrier.

#include <algorithm>

#include "device.hpp"
#include "hooks.hpp"

namespace kclock {
namespace {

VkResult CreateCommandPool(VkDevice handle, const VkCommandPoolCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  Device& device = deviceOf(handle);
  const VkResult result = device.driver.CreateCommandPool(handle, info, allocator, pool);
  const CommandPool state{info->queueFamilyIndex, (info->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT) != 0};
  if (result == VK_SUCCESS) device.commandPools.add(*pool, std::make_shared<CommandPool>(state));
  return result;
}

void DestroyCommandPool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
  Device& device = deviceOf(handle);
  const auto state = device.commandPools.remove(pool);
  device.commandBuffers.removeIf([&](const auto& buffer) { return buffer->pool == state; });
  device.driver.DestroyCommandPool(handle, pool, allocator);
}

VkResult AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                                VkCommandBuffer* buffers) {
  Device& device = deviceOf(handle);
  const VkResult result = device.driver.AllocateCommandBuffers(handle, info, buffers);
  const CommandBuffer blank{device.commandPools.find(info->commandPool),
                            info->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY};
  for (uint32_t index = 0; result == VK_SUCCESS && index < info->commandBufferCount; index++) {
    device.commandBuffers.add(buffers[index], std::make_shared<CommandBuffer>(blank));
  }
  return result;
}

void FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer* buffers) {
  Device& device = deviceOf(handle);
  for (uint32_t index = 0; index < count; index++) device.commandBuffers.remove(buffers[index]);
  device.driver.FreeCommandBuffers(handle, pool, count, buffers);
}

VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  Device& device = deviceOf(commands);
  CommandBuffer& state = *device.commandBuffers.find(commands);
  state = {state.pool, state.isSecondary, (info->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT) != 0};
  if (state.isSecondary && info->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT)
    state.passes.inherit();
  return device.driver.BeginCommandBuffer(commands, info);
}

VkResult EndCommandBuffer(VkCommandBuffer commands) {
  Device& device = deviceOf(commands);
  const VkResult result = device.driver.EndCommandBuffer(commands);
  return device.commandBuffers.find(commands)->lackedMemory ? VK_ERROR_OUT_OF_HOST_MEMORY : result;
}

void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
  Device& device = deviceOf(commands);
  if (point == VK_PIPELINE_BIND_POINT_COMPUTE) {
    device.commandBuffers.find(commands)->bound = device.pipelines.find(pipeline);
  }
  device.driver.CmdBindPipeline(commands, point, pipeline);
}

void CmdBindShadersEXT(VkCommandBuffer commands, uint32_t count, const VkShaderStageFlagBits* stages,
                       const VkShaderEXT* shaders) {
  Device& device = deviceOf(commands);
  for (uint32_t index = 0; index < count; index++) {
    if (stages[index] != VK_SHADER_STAGE_COMPUTE_BIT) continue;
    device.commandBuffers.find(commands)->bound = shaders ? device.shaders.find(shaders[index]) : nullptr;
  }
  device.driver.CmdBindShadersEXT(commands, count, stages, shaders);
}

// Binding a kernel disturbs neither descriptor sets nor push constants.
void bind(const Driver& driver, VkCommandBuffer commands, VkPipeline pipeline, VkShaderEXT shader) {
  constexpr VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  if (pipeline) driver.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  if (shader) driver.CmdBindShadersEXT(commands, 1, &stage, &shader);
}

void copy(const Driver& driver, VkCommandBuffer commands, VkBuffer from, VkBuffer to, VkBufferCopy region) {
  driver.CmdCopyBuffer(commands, from, to, 1, &region);
}

void openLaunch(const Driver& driver, VkCommandBuffer commands, VkBuffer control, const Launch& launch) {
  const Ticket& ticket = *launch.ticket;
  driver.barrier(commands);
  copy(driver, commands, ticket.buffer, control,
       {ticket.offset, Ring::kernelOffset(launch.kernel), sizeof(Orders)});
  copy(driver, commands, control, ticket.buffer,
       {Control::cursor, ticket.results(offsetof(Results, begin)), 4});
  launch.resetTimestamps(driver, commands);
  driver.barrier(commands);
  launch.writeTimestamp(driver, commands, 0);
}

void closeLaunch(const Driver& driver, VkCommandBuffer commands, VkBuffer control, const Launch& launch) {
  const Ticket& ticket = *launch.ticket;
  launch.writeTimestamp(driver, commands, 1);
  driver.barrier(commands);
  copy(driver, commands, control, ticket.buffer,
       {Ring::kernelOffset(launch.kernel), ticket.results(), offsetof(Results, begin)});
  copy(driver, commands, control, ticket.buffer,
       {Control::cursor, ticket.results(offsetof(Results, end)), 4});
  launch.copyTimestamps(driver, commands, ticket);
}

// Why this dispatch cannot be watched, whatever becomes of its kernel's others.
Refusal refusalAt(Device& device, const CommandBuffer& state) {
  if (!state.bound) return Refusal::inheritedPipeline;
  const bool isBarred = state.passes.isInside() && treatmentOf(device, *state.bound) != Treatment::leave;
  return isBarred ? Refusal::insidePass : Refusal::none;
}

// Completes `launch` for the bound kernel. False if the dispatch is to be left alone.
bool prepare(Device& device, const CommandBuffer& state, Launch& launch) {
  launch.treatment = treatmentOf(device, *state.bound);
  if (launch.treatment == Treatment::leave) return false;
  if (!state.pool->isProtected) launch.ticket = device.recorder()->tickets.take();
  if (!launch.ticket) {
    reportRefusal(device, *state.bound, state.pool->isProtected ? Refusal::protectedWork : Refusal::noMemory);
    return false;
  }
  launch.origin = launch.ticket.get();
  launch.kernel = state.bound->id;
  // A query must never be in use on two queues at once, so a dispatch that could be goes without anchors.
  const bool mayRunTwiceAtOnce = state.isSimultaneous && device.queues.count(state.pool->family) > 1;
  if (!mayRunTwiceAtOnce)
    launch.timestampBits = device.driver.queueFamilies[state.pool->family].timestampValidBits;
  return true;
}

template <typename Dispatch>
void watch(VkCommandBuffer commands, Launch launch, Dispatch dispatch) {
  Device& device = deviceOf(commands);
  const Driver& driver = device.driver;
  CommandBuffer& state = *device.commandBuffers.find(commands);
  if (const Refusal refusal = refusalAt(device, state);
      refusal != Refusal::none || !prepare(device, state, launch)) {
    state.launches.addUnwatched(refusal);
    return dispatch(driver);
  }
  if (launch.treatment == Treatment::observe) {
    launch.resetTimestamps(driver, commands);
    launch.writeTimestamp(driver, commands, 0);
    dispatch(driver);
    launch.writeTimestamp(driver, commands, 1);
    return state.launches.add(std::move(launch));
  }
  const Kernel& kernel = *state.bound;
  const VkBuffer control = device.recorder()->ring->control->handle;
  const bool usesTwin = launch.treatment == Treatment::record;
  if (usesTwin) bind(driver, commands, kernel.twinPipeline, kernel.twinShader);
  openLaunch(driver, commands, control, launch);
  dispatch(driver);
  closeLaunch(driver, commands, control, launch);
  if (usesTwin) bind(driver, commands, kernel.pipeline, kernel.shader);
  state.launches.add(std::move(launch));
}

Launch directLaunch(const uint32_t (&base)[3], const uint32_t (&grid)[3]) {
  Launch launch;
  std::copy_n(base, 3, launch.base);
  std::copy_n(grid, 3, launch.grid);
  return launch;
}

void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  watch(commands, directLaunch({0, 0, 0}, {x, y, z}),
        [&](const Driver& driver) { driver.CmdDispatch(commands, x, y, z); });
}

void CmdDispatchBase(VkCommandBuffer commands, uint32_t baseX, uint32_t baseY, uint32_t baseZ, uint32_t x,
                     uint32_t y, uint32_t z) {
  watch(commands, directLaunch({baseX, baseY, baseZ}, {x, y, z}),
        [&](const Driver& driver) { driver.CmdDispatchBase(commands, baseX, baseY, baseZ, x, y, z); });
}

void CmdDispatchIndirect(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset) {
  Launch launch;
  launch.isIndirect = true;
  watch(commands, launch,
        [&](const Driver& driver) { driver.CmdDispatchIndirect(commands, buffer, offset); });
}

void CmdDispatchIndirect2KHR(VkCommandBuffer commands, const VkDispatchIndirect2InfoKHR* info) {
  Launch launch;
  launch.isIndirect = true;
  watch(commands, launch, [&](const Driver& driver) { driver.CmdDispatchIndirect2KHR(commands, info); });
}

// It is always inside a render pass.
template <typename Info>
void CmdDispatchTileQCOM(VkCommandBuffer commands, const Info* info) {
  watch(commands, {}, [&](const Driver& driver) { driver.CmdDispatchTileQCOM(commands, info); });
}

void CmdExecuteGeneratedCommandsEXT(VkCommandBuffer commands, VkBool32 isPreprocessed,
                                    const VkGeneratedCommandsInfoEXT* info) {
  Device& device = deviceOf(commands);
  if (info->shaderStages & VK_SHADER_STAGE_COMPUTE_BIT)
    device.commandBuffers.find(commands)->launches.addUnwatched(Refusal::generatedCommands);
  device.driver.CmdExecuteGeneratedCommandsEXT(commands, isPreprocessed, info);
}

void CmdExecuteGeneratedCommandsNV(VkCommandBuffer commands, VkBool32 isPreprocessed,
                                   const VkGeneratedCommandsInfoNV* info) {
  Device& device = deviceOf(commands);
  if (info->pipelineBindPoint == VK_PIPELINE_BIND_POINT_COMPUTE)
    device.commandBuffers.find(commands)->launches.addUnwatched(Refusal::generatedCommands);
  device.driver.CmdExecuteGeneratedCommandsNV(commands, isPreprocessed, info);
}

void CmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer* secondaries) {
  Device& device = deviceOf(commands);
  CommandBuffer& state = *device.commandBuffers.find(commands);
  // What is bound afterwards is undefined or, with VK_NV_command_buffer_inheritance, the secondaries' choice.
  state.bound = nullptr;
  Recorder* recorder = device.recorder();
  Sequence inner;
  for (uint32_t index = 0; index < count; index++)
    inner.push_back(device.commandBuffers.find(secondaries[index]));
  // The call is split only for a copy: a secondary inherits its viewport only within one call
  // (VK_NV_inherited_viewport_scissor).
  size_t executed = 0;
  const auto executeUpTo = [&](size_t end) {
    if (end > executed) device.driver.CmdExecuteCommands(commands, end - executed, secondaries + executed);
    executed = end;
  };
  for (size_t first = 0, next = 0; first < count; first = next) {
    std::optional<Stretch> stretch;
    if (recorder)
      next = fillStretch(stretch.emplace(device.driver, recorder->tickets, state.launches), inner, first);
    if (next == first) {
      // No copy may stand beside it, so whatever runs this command buffer copies to and from its tickets.
      state.launches.addRunOf(inner[next]->launches, nullptr);
      state.passes.append(inner[next++]->passes);
    }
    if (!stretch || stretch->isEmpty()) continue;
    // With a watched dispatch among them, no pass is open or suspended around them.
    executeUpTo(first);
    stretch->copyOrdersDown(commands);
    executeUpTo(next);
    stretch->copyResultsUp(commands);
  }
  executeUpTo(count);
}

template <auto next, typename... Arguments>
void noteBarrier(VkCommandBuffer commands, Arguments... arguments) {
  Device& device = deviceOf(commands);
  device.commandBuffers.find(commands)->launches.addBarrier();
  (device.driver.*next)(commands, arguments...);
}

}  // namespace

Hooks commandHooks{KCLOCK_HOOK(CreateCommandPool),
                   KCLOCK_HOOK(DestroyCommandPool),
                   KCLOCK_HOOK(AllocateCommandBuffers),
                   KCLOCK_HOOK(FreeCommandBuffers),
                   KCLOCK_HOOK(BeginCommandBuffer),
                   KCLOCK_HOOK(EndCommandBuffer),
                   KCLOCK_HOOK(CmdBindPipeline),
                   KCLOCK_HOOK(CmdBindShadersEXT),
                   KCLOCK_HOOK(CmdDispatch),
                   KCLOCK_HOOK(CmdDispatchBase),
                   KCLOCK_HOOK(CmdDispatchIndirect),
                   KCLOCK_HOOK(CmdDispatchIndirect2KHR),
                   KCLOCK_HOOK(CmdDispatchTileQCOM),
                   KCLOCK_HOOK(CmdExecuteGeneratedCommandsEXT),
                   KCLOCK_HOOK(CmdExecuteGeneratedCommandsNV),
                   KCLOCK_HOOK(CmdExecuteCommands),
                   KCLOCK_HOOK_WITH(CmdPipelineBarrier, noteBarrier),
                   KCLOCK_HOOK_WITH(CmdPipelineBarrier2, noteBarrier),
                   KCLOCK_HOOK_WITH(CmdWaitEvents, noteBarrier),
                   KCLOCK_HOOK_WITH(CmdWaitEvents2, noteBarrier)};

}  // namespace kclock
