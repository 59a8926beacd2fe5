// An ordinary OpenCL program, which knows nothing of kclock. It launches the kernel of rows.cl five times.
// Its arguments are that file, and the options with which to build it.
//
//   cc rows-host.c -lOpenCL -o rows && kclock record -- ./rows rows.cl $(kclock flags)

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { rows = 256, lanes = 64, value_count = 65536, launches = 5 };

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "rows: cannot %s\n", what);
  exit(1);
}

#define CALL(function, ...) require(function(__VA_ARGS__) == CL_SUCCESS, "call " #function)

static cl_kernel build(cl_context context, const char* path, const char* options) {
  static char source[1 << 16];
  FILE* file = fopen(path, "r");
  require(file && fread(source, 1, sizeof source - 1, file) > 0, "read the kernel's file");
  fclose(file);
  const cl_program program = clCreateProgramWithSource(context, 1, &(const char*){source}, NULL, NULL);
  CALL(clBuildProgram, program, 0, NULL, options, NULL, NULL);
  return clCreateKernel(program, "rows", NULL);
}

int main(int argc, char** argv) {
  require(argc > 1, "start without the path of rows.cl");
  cl_platform_id platform;
  cl_device_id device;
  CALL(clGetPlatformIDs, 1, &platform, NULL);
  CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL);
  const cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  const cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  const cl_kernel kernel = build(context, argv[1], argv[2]);

  static float values[value_count], sums[rows];
  for (int at = 0; at < value_count; at++) values[at] = 1;
  const cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  const cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sums, NULL, NULL);
  CALL(clSetKernelArg, kernel, 0, sizeof in, &in);
  CALL(clSetKernelArg, kernel, 1, sizeof out, &out);
  CALL(clSetKernelArg, kernel, 2, sizeof(cl_uint), &(cl_uint){2048});

  const size_t global = rows * lanes, local = lanes;
  for (int launch = 0; launch < launches; launch++)
    CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
  CALL(clEnqueueReadBuffer, queue, out, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL);
  printf("the first row sums to %g, and the second to %g\n", sums[0], sums[1]);
}
