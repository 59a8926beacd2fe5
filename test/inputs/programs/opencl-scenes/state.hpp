// Scenes whose programs have variables, which a twin must not split in two.
#pragma once

#include "stage.hpp"

namespace {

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

const Scenes stateScenes = {
    {"state", state},
    {"static-variable", staticVariable},
    {"linked-state", linkedState},
    {"host-pipes", hostPipes},
};

}  // namespace
