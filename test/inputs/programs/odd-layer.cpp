// An OpenCL layer for below kclock's, which makes the driver treat instrumented kernels oddly. ODDITY is
// `memory`, for more local memory than they should have; `launch`, for a refusal to launch them; `copy`,
// for buffers that are apart from the host's memory, as on a GPU; `cache`, for such buffers that reach the
// host's memory when they are read; or `queues`, to say on standard error when a queue is made. It also has
// an extension, clSetKernelArgODD.
//
// Others are freedoms that the specification gives: `late`, for buffers like those of `copy` that cannot be
// read on another queue before a wait for an event; `sub-groups`, for larger ones with probes; `small`, for
// 64 KiB of memory; and `callbacks`, for a refusal to block for a build or a link within the callback of one.
//
// `second-launch` refuses only that one with probes, and `limits` halves the largest work-group with probes.
// `unwritten` gives a kernel with probes no buffer, so that it leaves no records.
// `old` has what no driver here can do: clSetCommandQueueProperty, a built-in kernel, and Intel's host pipes.
// A pipe belongs to a program, so here to use one is to run the program's kernel of that name.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

namespace {

cl_icd_dispatch next, table;
std::mutex mutex;
std::map<cl_mem, char*> hostMemories;

bool isChosen(std::string_view oddity) {
  return oddity == std::getenv("ODDITY");
}

bool isOdd(const char* oddity, cl_kernel kernel) {
  char name[256] = "";
  next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, nullptr);
  return std::strstr(name, "kclock") && !std::strstr(name, "kclock_plain") && isChosen(oddity);
}

std::atomic<bool> hasWaited;

void makeReadsLate() {
  table.clWaitForEvents = [](auto... arguments) {
    hasWaited = true;
    return next.clWaitForEvents(arguments...);
  };
  table.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, auto... rest) {
    // The program reads on the queue that it launched on, and that has profiling for kclock.
    cl_command_queue_properties flags = 0;
    next.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, nullptr);
    return flags || hasWaited ? next.clEnqueueReadBuffer(queue, buffer, rest...) : CL_OUT_OF_RESOURCES;
  };
}

using Notify = void(CL_CALLBACK*)(cl_program, void*);
Notify latestNotify;
thread_local bool isInCallback;

Notify watched(Notify notify) {
  if (!notify) return nullptr;
  latestNotify = notify;
  return [](cl_program program, void* data) {
    isInCallback = true;
    latestNotify(program, data);
    isInCallback = false;
  };
}

void watchCallbacks() {
  table.clBuildProgram = [](auto program, auto count, auto devices, auto options, Notify notify, void* data) {
    if (isInCallback && !notify) return CL_INVALID_OPERATION;
    return next.clBuildProgram(program, count, devices, options, watched(notify), data);
  };
  table.clLinkProgram = [](auto context, auto count, auto devices, auto options, auto inputCount, auto inputs,
                           Notify notify, void* data, cl_int* status) -> cl_program {
    if (isInCallback && !notify) return nullptr;
    return next.clLinkProgram(context, count, devices, options, inputCount, inputs, watched(notify), data,
                              status);
  };
}

cl_int usePipe(cl_command_queue queue, cl_program program, const char* name, cl_bool, void* data, size_t size,
               cl_uint, const cl_event*, cl_event*) {
  cl_context context;
  next.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, nullptr);
  const cl_mem packet = next.clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, data, nullptr);
  const cl_kernel kernel = next.clCreateKernel(program, name, nullptr);
  next.clSetKernelArg(kernel, 0, sizeof packet, &packet);
  next.clEnqueueTask(queue, kernel, 0, nullptr, nullptr);
  return next.clEnqueueReadBuffer(queue, packet, CL_TRUE, 0, size, data, 0, nullptr, nullptr);
}

cl_program withBuiltIn(cl_context context, cl_uint, const cl_device_id*, const char*, cl_int* status) {
  const char* source = "kernel void fixed(global uint* out, uint step) { *out = step; }";
  const cl_program program = next.clCreateProgramWithSource(context, 1, &source, nullptr, status);
  next.clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr);
  return program;
}

// The queue keeps the properties that it was made with.
cl_int setQueueProperty(cl_command_queue queue, cl_bitfield, cl_bool, cl_bitfield* earlier) {
  return next.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof *earlier, earlier, nullptr);
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info name, size_t, void* value, size_t* size) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
  if (size) *size = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch* below, cl_uint* ownCount,
                   const cl_icd_dispatch** own) {
  *ownCount = std::min<cl_uint>(count, sizeof table / sizeof(void*));
  std::memcpy(&next, below, *ownCount * sizeof(void*));
  table = next;
  table.clGetKernelWorkGroupInfo = [](cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                      size_t capacity, void* value, size_t* size) {
    const cl_int status = next.clGetKernelWorkGroupInfo(kernel, device, name, capacity, value, size);
    if (name == CL_KERNEL_LOCAL_MEM_SIZE && isOdd("memory", kernel)) *static_cast<cl_ulong*>(value) += 4;
    if (name == CL_KERNEL_WORK_GROUP_SIZE && isOdd("limits", kernel)) *static_cast<size_t*>(value) /= 2;
    return status;
  };
  table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    static int probedLaunches = 0;
    if (cl_uint count = 0; isOdd("unwritten", kernel)) {
      next.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
      next.clSetKernelArg(kernel, count - 1, sizeof(cl_mem), nullptr);
    }
    return isOdd("launch", kernel) || (isOdd("second-launch", kernel) && ++probedLaunches == 2)
               ? CL_OUT_OF_RESOURCES
               : next.clEnqueueNDRangeKernel(queue, kernel, rest...);
  };
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
    const bool copies =
        (flags & CL_MEM_USE_HOST_PTR) && (isChosen("copy") || isChosen("cache") || isChosen("late"));
    const cl_mem buffer =
        next.clCreateBuffer(context, copies ? CL_MEM_COPY_HOST_PTR : flags, size, host, status);
    std::lock_guard lock(mutex);
    hostMemories[buffer] = copies && isChosen("cache") ? static_cast<char*>(host) : nullptr;
    return buffer;
  };
  table.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                 size_t size, void* to, auto... rest) {
    const cl_int status = next.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, to, rest...);
    std::lock_guard lock(mutex);
    if (char* host = hostMemories[buffer]) std::memcpy(host + offset, to, size);
    return status;
  };
  table.clCreateCommandQueue = [](auto... arguments) {
    if (isChosen("queues")) std::fputs("a queue is made\n", stderr);
    return next.clCreateCommandQueue(arguments...);
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    if (isChosen("old") && std::strstr(name, "HostPipeINTEL")) return reinterpret_cast<void*>(usePipe);
    return std::string_view(name) == "clSetKernelArgODD"
               ? reinterpret_cast<void*>(next.clSetKernelArg)
               : next.clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  table.clGetKernelSubGroupInfo = [](cl_kernel kernel, auto device, auto name, auto inputSize, auto input,
                                     size_t capacity, void* value, size_t* size) {
    const cl_int status =
        next.clGetKernelSubGroupInfo(kernel, device, name, inputSize, input, capacity, value, size);
    if (isOdd("sub-groups", kernel)) *static_cast<size_t*>(value) *= 2;
    return status;
  };
  table.clGetDeviceInfo = [](auto device, cl_device_info name, size_t capacity, void* value, size_t* size) {
    const cl_int status = next.clGetDeviceInfo(device, name, capacity, value, size);
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE && isChosen("small")) *static_cast<cl_ulong*>(value) = 64 << 10;
    return status;
  };
  if (isChosen("old")) table.clSetCommandQueueProperty = setQueueProperty;
  if (isChosen("old")) table.clCreateProgramWithBuiltInKernels = withBuiltIn;
  if (isChosen("late")) makeReadsLate();
  if (isChosen("callbacks")) watchCallbacks();
  *own = &table;
  return CL_SUCCESS;
}
