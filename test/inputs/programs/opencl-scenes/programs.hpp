// Scenes that build programs: from source, from units and from binaries, with errors and with callbacks.
#pragma once

#include <atomic>

#include "stage.hpp"

namespace {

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

void binary(int) {
  const std::string code = binaryOf(build(tallySource));
  const auto* start = reinterpret_cast<const unsigned char*>(code.data());
  const size_t size = code.size();
  const cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &start, nullptr, nullptr);
  require(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  launch(kernelOf(program), 2);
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

void lateOptions(int) {
  setenv("POCL_EXTRA_BUILD_FLAGS", "-DVALUE=2", 1);
  launch(kernelOf(build("kernel void tally(global uint* out, uint step) { *out = VALUE; }", "-DVALUE=1")), 1);
}

// It builds only where something supplies the header's directory.
void marked(int) {
  launch(kernelOf(build("#include <kclock/kclock.h>\n"
                        "kernel void tally(global uint* out, uint step) { KC_MARK(\"here\"); }")),
         2);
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

const Scenes programScenes = {
    {"looks", looks},
    {"binary", binary},
    {"broken", broken},
    {"clashing", clashing},
    {"late-options", lateOptions},
    {"marked", marked},
    {"link", link},
    {"linked-call", linkedCall},
    {"failed-link", failedLink},
    {"notified", notified},
};

}  // namespace
