// `opencl-crash CALL GROUPS [held]` launches a kernel, waits for it in that call, and aborts at once. Its
// other threads are slow to send, as on a loaded machine. With `held`, a launch on a second queue can never
// start. It ends with 77 where the driver lacks the call.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <string>

namespace {

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;

void require(cl_int status) {
  if (status != CL_SUCCESS) std::exit(1);
}

template <typename Thing>
Thing supported(Thing thing) {
  if (!thing) std::exit(77);
  return thing;
}

cl_mem newBuffer() {
  return clCreateBuffer(context, 0, 4, nullptr, nullptr);
}

cl_mem newImage() {
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 1, 1};
  return supported(clCreateImage(context, 0, &format, &shape, nullptr, nullptr));
}

cl_event launch(cl_kernel kernel, size_t groups, cl_command_queue on, cl_event after = nullptr) {
  const cl_mem out = newBuffer();
  require(clSetKernelArg(kernel, 0, sizeof out, &out));
  const size_t local = 1;
  cl_event event;
  require(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &groups, &local, after ? 1 : 0,
                                 after ? &after : nullptr, &event));
  return event;
}

cl_int copyUnified(void* to, const void* from) {
  using Copy = cl_int(cl_command_queue, cl_bool, void*, const void*, size_t, cl_uint, void*, void*);
  void* copy = supported(clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueMemcpyINTEL"));
  return reinterpret_cast<Copy*>(copy)(queue, CL_TRUE, to, from, 4, 0, nullptr, nullptr);
}

cl_int await(const std::string& call, cl_event event) {
  const size_t origin[3] = {}, pixel[] = {1, 1, 1};
  cl_uint word = 0, other = 0;
  size_t pitch;
  cl_int status;
  const auto blocking = [](auto enqueue, auto... arguments) {
    return enqueue(queue, arguments..., 0, nullptr, nullptr);
  };
  const auto whole = [&](auto enqueue) { return blocking(enqueue, newBuffer(), CL_TRUE, 0, 4, &word); };
  const auto rectangle = [&](auto enqueue) {
    return blocking(enqueue, newBuffer(), CL_TRUE, origin, origin, pixel, 0, 0, 0, 0, &word);
  };
  const auto image = [&](auto enqueue) {
    return blocking(enqueue, newImage(), CL_TRUE, origin, pixel, 0, 0, &word);
  };
  const auto shared = [] { return supported(clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0)); };
  const std::map<std::string, std::function<cl_int()>> calls = {
      {"clFinish", [&] { return clFinish(queue); }},
      {"clWaitForEvents", [&] { return clWaitForEvents(1, &event); }},
      {"clEnqueueReadBuffer", [&] { return whole(clEnqueueReadBuffer); }},
      {"clEnqueueWriteBuffer", [&] { return whole(clEnqueueWriteBuffer); }},
      {"clEnqueueReadBufferRect", [&] { return rectangle(clEnqueueReadBufferRect); }},
      {"clEnqueueWriteBufferRect", [&] { return rectangle(clEnqueueWriteBufferRect); }},
      {"clEnqueueReadImage", [&] { return image(clEnqueueReadImage); }},
      {"clEnqueueWriteImage", [&] { return image(clEnqueueWriteImage); }},
      {"clEnqueueSVMMemcpy", [&] { return blocking(clEnqueueSVMMemcpy, CL_TRUE, &word, shared(), 4); }},
      {"clEnqueueSVMMap", [&] { return blocking(clEnqueueSVMMap, CL_TRUE, CL_MAP_READ, shared(), 4); }},
      {"clEnqueueMemcpyINTEL", [&] { return copyUnified(&word, &other); }},
      {"clEnqueueMapBuffer",
       [&] {
         clEnqueueMapBuffer(queue, newBuffer(), CL_TRUE, CL_MAP_READ, 0, 4, 0, nullptr, nullptr, &status);
         return status;
       }},
      {"clEnqueueMapImage", [&] {
         clEnqueueMapImage(queue, newImage(), CL_TRUE, CL_MAP_READ, origin, pixel, &pitch, nullptr, 0,
                           nullptr, nullptr, &status);
         return status;
       }}};
  return calls.at(call)();
}

}  // namespace

// Linked with -rdynamic, it stands in for the C library's in the whole process.
extern "C" ssize_t sendmsg(int socket, const msghdr* message, int flags) {
  if (gettid() != getpid()) usleep(150'000);
  return syscall(SYS_sendmsg, socket, message, flags);
}

int main(int count, char** arguments) {
  require(clGetPlatformIDs(1, &platform, nullptr));
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  const char* source = "kernel void tally(global uint* out) { atomic_inc(out); }";
  const cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  require(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  const cl_kernel kernel = clCreateKernel(program, "tally", nullptr);
  if (count > 3) {
    const cl_command_queue other = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    launch(kernel, 1, other, clCreateUserEvent(context, nullptr));
  }
  require(await(arguments[1], launch(kernel, std::atoi(arguments[2]), queue)));
  std::abort();
}
