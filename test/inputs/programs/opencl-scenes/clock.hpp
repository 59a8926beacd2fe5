// Scenes for the cl_khr_kernel_clock that kclock supplies.
#pragma once

#include "launches.hpp"
#include "stage.hpp"

namespace {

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

const Scenes clockScenes = {
    {"clock", standardClock},
    {"bystanders", bystanders},
};

}  // namespace
