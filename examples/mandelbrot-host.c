// An ordinary Vulkan 1.3 program, which knows nothing of kclock. It draws five frames with mandelbrot.comp,
// and writes the last to mandelbrot.ppm.
//
//   glslangValidator -V -g $(kclock flags) mandelbrot.comp -o mandelbrot.spv
//   cc mandelbrot-host.c -lvulkan -o mandelbrot && kclock record -- ./mandelbrot

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { size = 256, group_size = 8, frames = 5 };

typedef struct {
  uint32_t size, max_iterations;
} View;

static VkPhysicalDevice physical;
static VkDevice device;
static uint32_t family;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "mandelbrot: cannot %s\n", what);
  exit(1);
}

#define CALL(function, ...) require(function(__VA_ARGS__) >= VK_SUCCESS, "call " #function)
#define INFO(Type, NAME, ...) (&(Vk##Type){.sType = VK_STRUCTURE_TYPE_##NAME, __VA_ARGS__})

static void open_first_device(VkInstance instance) {
  uint32_t count = 1;
  CALL(vkEnumeratePhysicalDevices, instance, &count, &physical);
  require(count > 0, "find a device");

  VkQueueFamilyProperties families[16];
  count = 16;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  while (family < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
  require(family < count, "find a compute queue");

  const VkDeviceQueueCreateInfo* queue =
      INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family, .queueCount = 1,
           .pQueuePriorities = &(float){1});
  CALL(vkCreateDevice, physical,
       INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = queue),
       NULL, &device);
}

// Gives the buffer's memory, as the host sees it.
static void* create_image(VkBuffer* buffer) {
  CALL(vkCreateBuffer, device,
       INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = 4 * size * size,
            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
       NULL, buffer);
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, *buffer, &needs);
  VkPhysicalDeviceMemoryProperties offer;
  vkGetPhysicalDeviceMemoryProperties(physical, &offer);
  // Vulkan guarantees such a type for a buffer.
  const VkFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) || (offer.memoryTypes[type].propertyFlags & wanted) != wanted)
    type++;

  VkDeviceMemory memory;
  CALL(vkAllocateMemory, device,
       INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type),
       NULL, &memory);
  CALL(vkBindBufferMemory, device, *buffer, memory, 0);
  void* pixels;
  CALL(vkMapMemory, device, memory, 0, VK_WHOLE_SIZE, 0, &pixels);
  return pixels;
}

static VkDescriptorSet create_set(VkBuffer image, VkDescriptorSetLayout* layout) {
  const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const VkDescriptorSetLayoutBinding binding = {0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  CALL(vkCreateDescriptorSetLayout, device,
       INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
            .pBindings = &binding),
       NULL, layout);
  VkDescriptorPool pool;
  const VkDescriptorPoolSize room = {type, 1};
  CALL(vkCreateDescriptorPool, device,
       INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
            .pPoolSizes = &room),
       NULL, &pool);
  VkDescriptorSet set;
  CALL(vkAllocateDescriptorSets, device,
       INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
            .descriptorSetCount = 1, .pSetLayouts = layout),
       &set);
  const VkDescriptorBufferInfo whole = {image, 0, VK_WHOLE_SIZE};
  vkUpdateDescriptorSets(device, 1,
                         INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
                              .descriptorType = type, .pBufferInfo = &whole),
                         0, NULL);
  return set;
}

static VkPipeline create_pipeline(VkDescriptorSetLayout set_layout, VkPipelineLayout* layout) {
  static uint32_t code[1 << 16];
  FILE* file = fopen("mandelbrot.spv", "rb");
  require(file != NULL, "open mandelbrot.spv");
  const size_t bytes = fread(code, 1, sizeof code, file);
  fclose(file);
  VkShaderModule module;
  CALL(vkCreateShaderModule, device,
       INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = code), NULL,
       &module);

  const VkPushConstantRange view = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(View)};
  CALL(vkCreatePipelineLayout, device,
       INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
            .pSetLayouts = &set_layout, .pushConstantRangeCount = 1, .pPushConstantRanges = &view),
       NULL, layout);
  const VkPipelineShaderStageCreateInfo* stage =
      INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
           .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main");
  VkPipeline pipeline;
  CALL(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1,
       INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *stage, .layout = *layout),
       NULL, &pipeline);
  return pipeline;
}

static VkCommandBuffer record_frame(VkBuffer image, View view) {
  VkDescriptorSetLayout set_layout;
  VkPipelineLayout layout;
  const VkDescriptorSet set = create_set(image, &set_layout);
  const VkPipeline pipeline = create_pipeline(set_layout, &layout);

  VkCommandPool pool;
  CALL(vkCreateCommandPool, device,
       INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &pool);
  VkCommandBuffer commands;
  CALL(vkAllocateCommandBuffers, device,
       INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
            .commandBufferCount = 1),
       &commands);

  CALL(vkBeginCommandBuffer, commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO));
  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
  vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof view, &view);
  vkCmdDispatch(commands, size / group_size, size / group_size, 1);
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                            .dstAccessMask = VK_ACCESS_HOST_READ_BIT),
                       0, NULL, 0, NULL);
  CALL(vkEndCommandBuffer, commands);
  return commands;
}

static void save(const uint8_t* rgba) {
  FILE* file = fopen("mandelbrot.ppm", "wb");
  require(file != NULL, "create mandelbrot.ppm");
  fprintf(file, "P6 %d %d 255\n", size, size);
  for (int pixel = 0; pixel < size * size; pixel++) fwrite(rgba + 4 * pixel, 1, 3, file);
  require(fclose(file) == 0, "write mandelbrot.ppm");
}

// The one argument is the most iterations for a point.
int main(int argc, char** argv) {
  VkInstance instance;
  const VkApplicationInfo* about = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
  CALL(vkCreateInstance, INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = about), NULL,
       &instance);
  open_first_device(instance);

  VkBuffer image;
  const uint8_t* pixels = create_image(&image);
  const VkCommandBuffer commands = record_frame(image, (View){size, argc > 1 ? atoi(argv[1]) : 200});
  VkQueue queue;
  vkGetDeviceQueue(device, family, 0, &queue);
  for (int frame = 0; frame < frames; frame++) {
    CALL(vkQueueSubmit, queue, 1,
         INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands),
         VK_NULL_HANDLE);
    CALL(vkQueueWaitIdle, queue);
  }
  save(pixels);
}
