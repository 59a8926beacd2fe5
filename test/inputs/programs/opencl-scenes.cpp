// `opencl-scenes SCENE [NUMBER]`: one scene for each way of using OpenCL. Each prints what it saw, which must
// be the same with and without kclock. It ends with 77 where the driver cannot play the scene.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t words = 4096;
constexpr char tallySource[] = R"(
kernel void tally(global uint* out, uint step) {
  const size_t row = get_global_id(2) * 16 + get_global_id(1);
  atomic_add(&out[(row * 64 + get_global_id(0)) % 4096], step + get_local_size(0));
}
kernel void twice(global uint* out, uint step) { out[get_global_id(0)] = out[get_global_id(0)] * 2 + step; }
)";

cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_mem buffer;

void require(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::cout << "failed with " << status << std::endl;
  std::exit(1);
}

template <typename Function, typename... Leading>
std::string bytesOf(Function function, Leading... leading) {
  size_t size = 0;
  if (function(leading..., 0, nullptr, &size) != CL_SUCCESS) return "none";
  std::string bytes(size, '\0');
  require(function(leading..., size, bytes.data(), nullptr));
  return bytes;
}

template <typename Function, typename... Leading>
void show(const char* name, Function function, Leading... leading) {
  std::cout << name << ':';
  for (const unsigned char byte : bytesOf(function, leading...)) std::cout << ' ' << +byte;
  std::cout << '\n';
}

cl_program fromSource(const char* source) {
  return clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
}

cl_program build(const char* source, const char* options = nullptr) {
  const cl_program program = fromSource(source);
  require(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr));
  return program;
}

cl_kernel withArguments(cl_kernel kernel, cl_uint step = 1) {
  require(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  require(clSetKernelArg(kernel, 1, sizeof step, &step));
  return kernel;
}

cl_kernel kernelOf(cl_program program, const char* name = "tally") {
  return withArguments(clCreateKernel(program, name, nullptr));
}

cl_event launch(cl_kernel kernel, size_t groups, cl_command_queue on = queue, cl_event after = nullptr) {
  const size_t local = 8, global = groups * local;
  cl_event event;
  require(clEnqueueNDRangeKernel(on, kernel, 1, nullptr, &global, &local, after ? 1 : 0,
                                 after ? &after : nullptr, &event));
  return event;
}

void showBuffer() {
  std::vector<cl_uint> values(words);
  require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, words * 4, values.data(), 0, nullptr, nullptr));
  cl_ulong hash = 0;
  for (const cl_uint value : values) hash = hash * 31 + value;
  std::cout << "buffer " << hash << std::endl;
}

std::string binaryOf(cl_program program) {
  size_t size = 0;
  require(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr));
  std::string binary(size, '\0');
  char* start = binary.data();
  require(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof start, &start, nullptr));
  return binary;
}

void looks(int) {
  const std::string source = std::string("// no clock_read here\n") + tallySource;
  const cl_program program = build(source.c_str(), "-cl-kernel-arg-info -DUNUSED=1");
  const cl_kernel kernel = kernelOf(program);
  const cl_event event = launch(kernel, 4);
  require(clWaitForEvents(1, &event));
  show("source", clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  show("kernels", clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  show("options", clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  show("name", clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  show("arguments", clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  show("hidden", clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_NAME);
  show("flags", clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  show("properties", clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY);
  show("start", clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
  show("command", clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
  std::cout << "extra " << clSetKernelArg(kernel, 2, sizeof buffer, &buffer) << '\n';
  const size_t global = 9, local = 1 << 20;
  std::cout << "oversized "
            << clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr)
            << '\n';
  std::cout << "probes in binary " << (binaryOf(program).find("kclock_steady") != std::string::npos) << '\n';
}

void shapes(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  const size_t offset[] = {3, 2, 1}, global[] = {16, 6, 4}, local[] = {4, 2, 2}, line = 4096;
  require(clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, 0, nullptr, nullptr));
  cl_event task;
  require(clEnqueueTask(queue, kernel, 0, nullptr, &task));
  show("command", clGetEventInfo, task, CL_EVENT_COMMAND_TYPE);
  require(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &line, nullptr, 0, nullptr, nullptr));
}

// The program is released first, and a clone keeps the arguments that it was made with.
void copies(int) {
  const cl_program program = build(tallySource);
  cl_kernel kernels[2];
  require(clCreateKernelsInProgram(program, 2, kernels, nullptr));
  clReleaseProgram(program);
  for (const cl_kernel kernel : kernels) {
    launch(withArguments(kernel, 3), 1);
    const cl_kernel clone = clCloneKernel(kernel, nullptr);
    launch(withArguments(kernel, 5), 2);
    clReleaseKernel(kernel);
    launch(clone, 3);
    clReleaseKernel(clone);
  }
}

void linkWith(const char* other) {
  const char* name = "step.h";
  const cl_program header = fromSource("#define FACTOR 3\nuint scaled(uint step);");
  const cl_program units[] = {fromSource("#include \"step.h\"\nkernel void first(global uint* out, uint "
                                         "step) { out[get_global_id(0)] += scaled(step); }"),
                              fromSource(other)};
  for (const cl_program unit : units)
    require(clCompileProgram(unit, 0, nullptr, "", 1, &header, &name, nullptr, nullptr));
  const cl_program program = clLinkProgram(context, 0, nullptr, "", 2, units, nullptr, nullptr, nullptr);
  for (const cl_program unit : units) clReleaseProgram(unit);
  launch(kernelOf(program, "first"), 2);
  launch(kernelOf(program, "second"), 3);
}

void link(int) {
  linkWith(
      "#include \"step.h\"\nuint scaled(uint step) { return FACTOR * step; }\n"
      "kernel void second(global uint* out, uint step) { out[get_global_id(0)] *= scaled(step); }");
}

void linkedCall(int) {
  linkWith(
      "uint scaled(uint step) { return step; }\nkernel void first(global uint* out, uint step);\n"
      "kernel void second(global uint* out, uint step) { first(out, step + 6); }");
}

// On Intel's CPU runtime a thread that waits for an out-of-order queue runs the runtime's tasks meanwhile. If
// another waits too, it may be handed that wait inside the very task that is waited for, and never return.
void poll(cl_event event) {
  for (cl_int status;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    require(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr));
    if (status <= CL_COMPLETE) return require(status);
  }
}

// One kernel object, launched from four threads into queues that are out of order where the driver has that.
void threads(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  std::vector<std::thread> all;
  for (size_t groups = 1; groups <= 4; groups++) {
    all.emplace_back([=] {
      cl_command_queue own =
          clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
      if (!own) own = clCreateCommandQueue(context, device, 0, nullptr);
      std::vector<cl_event> events;
      for (int round = 0; round < 25; round++) events.push_back(launch(kernel, groups, own));
      require(clFlush(own));
      for (const cl_event event : events) poll(event);
    });
  }
  for (std::thread& thread : all) thread.join();
}

// A layer that waits for a launch, or makes one wait for another, never gets as far as opening the gate.
void gate(int) {
  const cl_program program = build(tallySource);
  const cl_event opened = clCreateUserEvent(context, nullptr);
  const cl_command_queue held = clCreateCommandQueue(context, device, 0, nullptr);
  const cl_kernel kernel = kernelOf(program);
  launch(kernel, 1, held, opened);
  clFlush(held);
  const cl_mem other = clCreateBuffer(context, 0, words * 4, nullptr, nullptr);
  require(clSetKernelArg(kernel, 0, sizeof other, &other));
  launch(kernel, 2);
  require(clFinish(queue));
  clSetUserEventStatus(opened, CL_COMPLETE);
  require(clFinish(held));
}

// The callback must come, also for a link that fails.
void failedLink(int) {
  static std::atomic<bool> wasCalled;
  const cl_program unit =
      fromSource("void missing(void); kernel void tally(global uint* out) { missing(); }");
  require(clCompileProgram(unit, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  cl_int status;
  clLinkProgram(
      context, 0, nullptr, "", 1, &unit, [](cl_program, void*) { wasCalled = true; }, nullptr, &status);
  for (int turn = 0; turn < 500 && !wasCalled; turn++)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  std::cout << "status " << status << " called " << wasCalled << '\n';
}

// Programs that the supplied clock must not disturb: one with a clock of its own, and old units that mention
// it.
void bystanders(int) {
  launch(kernelOf(build("ulong clock_read_device(void) { return 7; }\n"
                        "kernel void tally(global uint* out, uint step) { out[0] = clock_read_device(); }")),
         1);
  const cl_program units[] = {fromSource("// kernel_clock\nuint one(void) { return 1; }"),
                              fromSource("// kernel_clock\nuint one(void); kernel void tally(global uint* "
                                         "out, uint step) { out[1] = one(); }")};
  for (const cl_program unit : units)
    require(clCompileProgram(unit, 0, nullptr, "-cl-std=CL1.1", 0, nullptr, nullptr, nullptr, nullptr));
  launch(kernelOf(clLinkProgram(context, 0, nullptr, "", 2, units, nullptr, nullptr, nullptr)), 1);
}

// Its exit handler is older than the first launch, and so runs after any that the layer adds then.
void lastWords(int) {
  static const cl_kernel kernel = kernelOf(build(tallySource));
  std::atexit([] {
    launch(kernel, 1);
    clFinish(queue);
  });
  launch(kernel, 1);
}

void broken(int) {
  const cl_program program =
      fromSource("// no clock_read here\n\nkernel void tally(global uint* out) { out[0] = missing; }");
  std::cout << "status " << clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr) << '\n';
  const std::string log = bytesOf(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  std::cout << "on its line " << (log.find(":3:48:") != std::string::npos) << '\n';
}

// It has a name that the probes use too.
void clashing(int) {
  launch(kernelOf(build((std::string("constant uint kclock_steady = 1;") + tallySource).c_str())), 2);
}

void binary(int) {
  const std::string code = binaryOf(build(tallySource));
  const auto* start = reinterpret_cast<const unsigned char*>(code.data());
  const size_t size = code.size();
  const cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &start, nullptr, nullptr);
  require(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  launch(kernelOf(program), 2);
}

void needVariables() {
  if (bytesOf(clGetDeviceInfo, device, CL_DEVICE_OPENCL_C_FEATURES).find("program_scope_global") ==
      std::string::npos)
    std::exit(77);
}

void state(int) {
  needVariables();
  const cl_program program = build(R"(
    global uint total = 10;
    kernel void add(global uint* out, uint step) { atomic_add(&total, step); }
    kernel void get(global uint* out, uint step) { atomic_add(out, total); })",
                                   "-cl-std=CL3.0");
  for (const char* name : {"add", "get", "add", "get"}) launch(kernelOf(program, name), 1);
}

// A copy of `count` without probes would have another variable.
void staticVariable(int) {
  needVariables();
  const cl_program program = build(R"(
    global uint total = 10;
    kernel void count(global uint* out, uint step) { static global uint calls; atomic_add(&total, atomic_inc(&calls)); }
    kernel void get(global uint* out, uint step) { atomic_add(out, total); })",
                                   "-cl-std=CL3.0");
  for (const char* name : {"count", "get", "count", "get"}) launch(kernelOf(program, name), 1);
}

// The variable is in one unit, and a kernel that uses it in another.
void linkedState(int) {
  needVariables();
  const cl_program units[] = {
      fromSource("global uint total = 10; uint added(uint step) { return atomic_add(&total, step); }"),
      fromSource("uint added(uint step);\n"
                 "kernel void tally(global uint* out, uint step) { atomic_add(out, added(step)); }")};
  for (const cl_program unit : units)
    require(clCompileProgram(unit, 0, nullptr, "-cl-std=CL3.0", 0, nullptr, nullptr, nullptr, nullptr));
  const cl_kernel kernel =
      kernelOf(clLinkProgram(context, 0, nullptr, "", 2, units, nullptr, nullptr, nullptr));
  for (const size_t groups : {1, 2, 1}) launch(kernel, groups);
}

template <typename Function>
Function* extension(const char* name) {
  cl_platform_id platform;
  require(clGetPlatformIDs(1, &platform, nullptr));
  void* function = clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function) std::exit(77);
  return reinterpret_cast<Function*>(function);
}

// The function is odd-layer.cpp's. It is asked for only after a launch.
void lateSetter(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  launch(kernel, 1);
  const cl_uint step = 9;
  require(extension<decltype(clSetKernelArg)>("clSetKernelArgODD")(kernel, 1, sizeof step, &step));
  launch(kernel, 2);
}

// The pipes are odd-layer.cpp's too.
void hostPipes(int) {
  needVariables();
  const cl_program program = build(R"(
    global uint packet;
    kernel void in(global uint* data) { packet = *data; }
    kernel void out(global uint* data) { *data = packet; }
    kernel void tally(global uint* unused, uint step) { atomic_add(&packet, step); })",
                                   "-cl-std=CL3.0");
  using Use =
      cl_int(cl_command_queue, cl_program, const char*, cl_bool, void*, size_t, cl_uint, void*, void*);
  cl_uint packet = 100;
  require(extension<Use>("clEnqueueWriteHostPipeINTEL")(queue, program, "in", CL_TRUE, &packet, 4, 0, nullptr,
                                                        nullptr));
  launch(kernelOf(program), 1);
  require(extension<Use>("clEnqueueReadHostPipeINTEL")(queue, program, "out", CL_TRUE, &packet, 4, 0, nullptr,
                                                       nullptr));
  std::cout << "packet " << packet << '\n';
}

void queueProperty(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  for (const cl_bool isOn : {CL_TRUE, CL_FALSE}) {
    cl_command_queue_properties earlier;
    require(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, isOn, &earlier));
    const cl_event event = launch(kernel, 1);
    require(clFinish(queue));
    std::cout << "was " << earlier << ", timed "
              << (bytesOf(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START) != "none") << '\n';
  }
}

// One kernel is launched only from the command buffer, and one also directly.
void commandBuffer(int) {
  const cl_program program = build(tallySource);
  void* commands = extension<void*(cl_uint, cl_command_queue*, void*, void*)>("clCreateCommandBufferKHR")(
      1, &queue, nullptr, nullptr);
  const auto add =
      extension<cl_int(void*, void*, void*, cl_kernel, cl_uint, void*, const size_t*, const size_t*, cl_uint,
                       void*, void*, void*)>("clCommandNDRangeKernelKHR");
  const size_t size = 8;
  for (const char* name : {"tally", "twice"})
    require(add(commands, nullptr, nullptr, kernelOf(program, name), 1, nullptr, &size, &size, 0, nullptr,
                nullptr, nullptr));
  require(extension<cl_int(void*)>("clFinalizeCommandBufferKHR")(commands));
  require(extension<cl_int(cl_uint, void*, void*, cl_uint, void*, void*)>("clEnqueueCommandBufferKHR")(
      0, nullptr, commands, 0, nullptr, nullptr));
  require(clFinish(queue));
  launch(kernelOf(program), 1);
}

// The kernel is odd-layer.cpp's.
void builtIn(int) {
  launch(kernelOf(clCreateProgramWithBuiltInKernels(context, 1, &device, "fixed", nullptr), "fixed"), 1);
}

void lateOptions(int) {
  setenv("POCL_EXTRA_BUILD_FLAGS", "-DVALUE=2", 1);
  launch(kernelOf(build("kernel void tally(global uint* out, uint step) { *out = VALUE; }", "-DVALUE=1")), 1);
}

// Only a driver without threads can go on in a child. That launches a kernel of its parent's, and one of its
// own.
void forkedChild(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  launch(kernel, 1);
  require(clFinish(queue));
  if (fork() == 0) {
    launch(kernel, 2);
    launch(kernelOf(build(tallySource), "twice"), 1);
    showBuffer();
    _exit(0);
  }
  wait(nullptr);
}

// `tally` reads the size that the driver chooses, and `twice` does not.
void openSize(int) {
  const cl_program program = build(tallySource);
  for (const char* name : {"tally", "twice"})
    require(clEnqueueNDRangeKernel(queue, kernelOf(program, name), 1, nullptr, &words, nullptr, 0, nullptr,
                                   nullptr));
}

// Each launch is made by the driver's call at the end of the one before.
void callbacks(int count) {
  static const cl_kernel kernel = kernelOf(build(tallySource));
  static const cl_event last = clCreateUserEvent(context, nullptr);
  static std::atomic<int> left = count;
  static void (*const step)(cl_event, cl_int, void*) = [](cl_event, cl_int, void*) {
    if (left-- == 0) return require(clSetUserEventStatus(last, CL_COMPLETE));
    require(clSetEventCallback(launch(kernel, 2), CL_COMPLETE, step, nullptr));
    require(clFlush(queue));
  };
  step(nullptr, CL_COMPLETE, nullptr);
  poll(last);
}

// Kernels are made in the callback of a build, and in that of a link.
void notified(int) {
  static std::atomic<cl_kernel> made;
  const auto notify = [](cl_program program, void* name) {
    made = kernelOf(program, static_cast<const char*>(name));
  };
  const auto launchMade = [] {
    while (!made) std::this_thread::yield();
    launch(made.exchange(nullptr), 1);
  };
  char first[] = "tally", second[] = "twice";
  require(clBuildProgram(fromSource(tallySource), 0, nullptr, nullptr, notify, first));
  launchMade();
  const cl_program unit = fromSource(tallySource);
  require(clCompileProgram(unit, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  clLinkProgram(context, 0, nullptr, "", 1, &unit, notify, second, nullptr);
  launchMade();
}

// The kernel requires a local size, and is given none. For some range a driver may suggest just that size.
void requiredSize(int) {
  const cl_kernel kernel =
      kernelOf(build("__attribute__((reqd_work_group_size(8, 1, 1)))\n"
                     "kernel void tally(global uint* out, uint step) { out[0] = get_local_size(0); }"));
  for (size_t global = 8; global <= 1 << 16; global *= 2)
    std::cout << clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, nullptr, 0, nullptr, nullptr)
              << ' ';
}

// Of three programs, one is asked for the size of its sub-groups, and one reads it.
void subGroups(int) {
  launch(kernelOf(build(tallySource), "twice"), 1);
  const cl_kernel kernel = kernelOf(build(tallySource));
  size_t local = 8, size;
  require(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof local,
                                  &local, sizeof size, &size, nullptr));
  launch(kernel, 1);
  const char* reader = "kernel void wide(global uint* out, uint step) { *out = get_sub_group_size(); }";
  launch(kernelOf(build(reader, "-cl-std=CL3.0"), "wide"), 1);
}

// All the launches are in flight at once.
void backlog(int count) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  const cl_event opened = clCreateUserEvent(context, nullptr);
  for (int index = 0; index < count; index++) launch(kernel, 1, queue, opened);
  clSetUserEventStatus(opened, CL_COMPLETE);
}

// It builds only where something supplies the header's directory.
void marked(int) {
  launch(kernelOf(build("#include <kclock/kclock.h>\n"
                        "kernel void tally(global uint* out, uint step) { KC_MARK(\"here\"); }")),
         2);
}

void crash(int) {
  launch(kernelOf(build(tallySource)), 2);
  showBuffer();
  std::abort();
}

// Launch n has n + 1 work-groups.
void growing(int count) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  for (int index = 0; index < count; index++) launch(kernel, index + 1);
}

// Each launch is waited for, so the next can have its buffer.
void waves(int) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  for (const size_t groups : {2000, 3, 1, 2000, 2}) {
    launch(kernel, groups);
    require(clFinish(queue));
  }
}

// For the benchmark: the microseconds that a launch takes, with the wait for it.
void rapid(int count) {
  const cl_kernel kernel = kernelOf(build(tallySource));
  auto start = std::chrono::steady_clock::now();
  for (int index = -1; index < count; index++) {
    if (index == 0) start = std::chrono::steady_clock::now();
    clReleaseEvent(launch(kernel, 1));
    require(clFinish(queue));
  }
  std::cout << std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                   count
            << '\n';
}

// Written to cl_khr_kernel_clock alone. The number is the version of OpenCL C, and the program is the last of
// many.
void standardClock(int version) {
  cl_bitfield scopes = 0;
  clGetDeviceInfo(device, 0x1076, sizeof scopes, &scopes, nullptr);
  for (const cl_device_info list : {CL_DEVICE_EXTENSIONS, CL_DEVICE_EXTENSIONS_WITH_VERSION}) {
    if (bytesOf(clGetDeviceInfo, device, list).find("cl_khr_kernel_clock") == std::string::npos ||
        scopes != 7)
      require(CL_INVALID_DEVICE);
  }
  growing(100);
  require(clFinish(queue));
  const std::string options =
      "-Werror -cl-std=CL" + std::to_string(version / 10) + "." + std::to_string(version % 10);
  launch(kernelOf(build("\xef\xbb\xbf"
                        R"(#pragma OPENCL EXTENSION cl_khr_kernel_clock : enable
    #if cl_khr_kernel_clock && __opencl_c_kernel_clock_scope_device && __opencl_c_kernel_clock_scope_work_group && __opencl_c_kernel_clock_scope_sub_group
    ulong joined(uint2 words) { return upsample(words.y, words.x); }
    kernel void tally(volatile global uint* out, uint step) {
      const ulong first[] = {clock_read_device(), clock_read_work_group(), clock_read_sub_group()};
      for (int turn = 0; turn < 1000; turn++) out[9 + get_global_id(0)] = 0;
      const ulong last[] = {joined(clock_read_hilo_device()), joined(clock_read_hilo_work_group()), joined(clock_read_hilo_sub_group())};
      for (int scope = 0; scope < 3; scope++) out[scope] = (first[scope] > 0 && last[scope] > first[scope]) * (__LINE__ == 8);
    }
    #endif)",
                        options.c_str())),
         1);
  cl_uint moves[3];
  require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof moves, moves, 0, nullptr, nullptr));
  std::cout << "moves " << moves[0] << moves[1] << moves[2] << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(int)> scenes = {{"looks", looks},
                                                       {"failed-link", failedLink},
                                                       {"bystanders", bystanders},
                                                       {"last-words", lastWords},
                                                       {"shapes", shapes},
                                                       {"copies", copies},
                                                       {"link", link},
                                                       {"linked-call", linkedCall},
                                                       {"threads", threads},
                                                       {"gate", gate},
                                                       {"broken", broken},
                                                       {"clashing", clashing},
                                                       {"binary", binary},
                                                       {"state", state},
                                                       {"static-variable", staticVariable},
                                                       {"late-setter", lateSetter},
                                                       {"late-options", lateOptions},
                                                       {"linked-state", linkedState},
                                                       {"host-pipes", hostPipes},
                                                       {"queue-property", queueProperty},
                                                       {"command-buffer", commandBuffer},
                                                       {"built-in", builtIn},
                                                       {"forked-child", forkedChild},
                                                       {"open-size", openSize},
                                                       {"callbacks", callbacks},
                                                       {"notified", notified},
                                                       {"required-size", requiredSize},
                                                       {"sub-groups", subGroups},
                                                       {"backlog", backlog},
                                                       {"marked", marked},
                                                       {"crash", crash},
                                                       {"growing", growing},
                                                       {"waves", waves},
                                                       {"rapid", rapid},
                                                       {"clock", standardClock}};
  cl_platform_id platform;
  require(clGetPlatformIDs(1, &platform, nullptr));
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const cl_queue_properties none[] = {CL_QUEUE_PROPERTIES, 0, 0};
  queue = clCreateCommandQueueWithProperties(context, device, none, nullptr);
  std::vector<cl_uint> zeros(words);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, words * 4, zeros.data(), nullptr);
  scenes.at(arguments[1])(count > 2 ? std::atoi(arguments[2]) : 0);
  showBuffer();
}
