// opencl-each FILE OPTIONS NAME:WIDTH,HEIGHT…
//
// Builds OpenCL C or SPIR-V, and launches each named kernel(global uint* out, uint n = 5) on 4 × 2
// work-groups of that size. Prints a line with its name and what it left in `out`, as soon as it has ended.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

static void check(cl_int status, const char* what) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s failed with %d\n", what, status);
  std::exit(1);
}

static cl_program build(cl_context context, cl_device_id device, const char* path, const char* options) {
  std::ifstream file(path, std::ios::binary);
  const std::string code(std::istreambuf_iterator<char>(file), {});
  const char* text = code.c_str();
  const cl_program program = text[0] == 3 ? clCreateProgramWithIL(context, text, code.size(), nullptr)
                                          : clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
  if (clBuildProgram(program, 1, &device, options, nullptr, nullptr) == CL_SUCCESS) return program;
  static char log[1 << 16];
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, nullptr);
  std::fputs(log, stderr);
  std::exit(1);
}

int main(int count, char** arguments) {
  cl_platform_id platform;
  cl_device_id device;
  check(clGetPlatformIDs(1, &platform, nullptr), "finding a platform");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "finding a device");
  const cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  const cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  const cl_program program = build(context, device, arguments[1], arguments[2]);

  for (int at = 3; at < count; at++) {
    char name[64];
    size_t local[2];
    std::sscanf(arguments[at], "%63[^:]:%zu,%zu", name, &local[0], &local[1]);
    const size_t global[] = {4 * local[0], 2 * local[1]};
    std::vector<cl_uint> out(1024);
    std::iota(out.begin(), out.end(), 0);
    const size_t bytes = out.size() * sizeof out[0];
    const cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, out.data(), nullptr);
    const cl_kernel kernel = clCreateKernel(program, name, nullptr);
    const cl_uint n = 5;
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) | clSetKernelArg(kernel, 1, sizeof n, &n), name);
    check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, global, local, 0, nullptr, nullptr), name);
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, out.data(), 0, nullptr, nullptr), name);
    std::printf("%s", name);
    for (size_t item = 0; item < global[0] * global[1]; item++) std::printf(" %u", out[item]);
    std::puts("");
    std::fflush(stdout);
  }
}
