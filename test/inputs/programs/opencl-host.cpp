// `opencl-host FILE KERNEL OPTIONS COUNT GLOBAL LOCAL [NUMBER...]` builds OpenCL C or SPIR-V on the first
// device, runs one kernel, and prints its buffer, a value a line. It knows nothing of kclock.
//
// The kernel takes a buffer of COUNT ulongs, all zero at first, and then a uint for each NUMBER. GLOBAL and
// LOCAL are X, X,Y or X,Y,Z. The status is 1 if the runtime refuses the program, and 2 for any other failure.
// The last NUMBER may be `@FILE`: a buffer with the file's bytes, which are written back, or null if it has
// none.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr int refused = 1;
constexpr int failed = 2;

[[noreturn]] void fail(const std::string& message, int status = failed) {
  std::cerr << message << '\n';
  std::exit(status);
}

void require(cl_int error, const std::string& call, int status = failed) {
  if (error != CL_SUCCESS) fail(call + " failed with " + std::to_string(error), status);
}

std::string readFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<size_t> parseSizes(const std::string& text) {
  std::vector<size_t> sizes;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) sizes.push_back(std::stoul(part));
  return sizes;
}

cl_device_id firstDevice() {
  cl_platform_id platform;
  require(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  cl_device_id device;
  require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
  return device;
}

std::string buildLog(cl_program program, cl_device_id device) {
  size_t size = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  return log.c_str();
}

cl_program build(cl_context context, cl_device_id device, const std::string& code,
                 const std::string& options) {
  const bool isSpirv = code.rfind("\x03\x02\x23\x07", 0) == 0;
  const char* text = code.c_str();
  cl_int error;
  cl_program program = isSpirv ? clCreateProgramWithIL(context, text, code.size(), &error)
                               : clCreateProgramWithSource(context, 1, &text, nullptr, &error);
  require(error, "creating the program", refused);
  error = clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr);
  if (error != CL_SUCCESS) std::cerr << buildLog(program, device) << '\n';
  require(error, "clBuildProgram", refused);
  return program;
}

// PoCL makes machine code only at the launch. If that fails, the buffer still reads back, as zeros.
void requireCompletion(cl_event launch) {
  clWaitForEvents(1, &launch);
  cl_int status;
  require(clGetEventInfo(launch, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr),
          "clGetEventInfo");
  require(status, "the launch");
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int firstNumber = 7;
  if (argc < firstNumber) fail("usage: opencl-host FILE KERNEL OPTIONS COUNT GLOBAL LOCAL [NUMBER...]");
  std::vector<cl_ulong> values(std::stoul(argv[4]));
  const size_t bytes = values.size() * sizeof(cl_ulong);
  const auto global = parseSizes(argv[5]);
  const auto local = parseSizes(argv[6]);
  if (global.size() != local.size()) fail("GLOBAL and LOCAL differ in their dimensions");

  cl_int error;
  cl_device_id device = firstDevice();
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &error);
  require(error, "clCreateContext");
  cl_kernel kernel = clCreateKernel(build(context, device, readFile(argv[1]), argv[3]), argv[2], &error);
  require(error, "clCreateKernel");

  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values.data(), &error);
  require(error, "clCreateBuffer");
  require(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
  const char* lastFile = argc > firstNumber && argv[argc - 1][0] == '@' ? argv[--argc] + 1 : nullptr;
  std::string last = lastFile ? readFile(lastFile) : "";
  cl_mem lastBuffer = nullptr;
  if (!last.empty()) {
    lastBuffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, last.size(), last.data(), &error);
    require(error, "clCreateBuffer");
  }
  if (lastFile)
    require(clSetKernelArg(kernel, 1 + argc - firstNumber, sizeof(cl_mem), &lastBuffer), "clSetKernelArg");
  for (int index = firstNumber; index < argc; index++) {
    const cl_uint number = std::stoul(argv[index]);
    require(clSetKernelArg(kernel, 1 + index - firstNumber, sizeof number, &number), "clSetKernelArg");
  }

  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &error);
  require(error, "clCreateCommandQueueWithProperties");
  cl_event launch;
  require(clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(), local.data(), 0,
                                 nullptr, &launch),
          "clEnqueueNDRangeKernel");
  requireCompletion(launch);
  require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  for (cl_ulong value : values) std::cout << value << '\n';
  if (lastBuffer) {
    require(clEnqueueReadBuffer(queue, lastBuffer, CL_TRUE, 0, last.size(), last.data(), 0, nullptr, nullptr),
            "clEnqueueReadBuffer");
    std::ofstream(lastFile, std::ios::binary) << last;
  }

  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}
