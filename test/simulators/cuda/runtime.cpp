// Stands in for the CUDA runtime, since NVIDIA's runs only on NVIDIA's driver. It reaches the driver as that
// one does: it opens libcuda.so.1 on first use, finds functions with cuGetProcAddress, and loads each
// translation unit as a library when it is first needed. The two APIs number their errors alike.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <utility>

#define DRIVER(name, ...) call<decltype(&name)>(#name, ##__VA_ARGS__)
#define TRY(expression)                                             \
  do {                                                              \
    if (const cudaError_t error = (expression)) return note(error); \
  } while (false)
// Makes the device's primary context current, and calls the driver.
#define IN_CONTEXT(name, ...) note(enter() ?: DRIVER(name, ##__VA_ARGS__))

namespace {

struct Unit {
  const void* fatbin;
  CUlibrary library = nullptr;
};

struct Symbol {
  Unit* unit;
  const char* name;
};

struct Configuration {
  dim3 grid, block;
  size_t sharedBytes;
  cudaStream_t stream;
};

// Never destroyed, since programs call the runtime as they exit.
struct State {
  std::recursive_mutex mutex;
  std::map<const void*, Symbol> symbols;
  std::map<int, CUcontext> primaries;
}& state = *new State;

thread_local cudaError_t lastError = cudaSuccess;
thread_local int currentDevice = 0;
thread_local Configuration configuration;

cudaError_t note(cudaError_t error) {
  if (error != cudaSuccess && error != cudaErrorNotReady) lastError = error;
  return error;
}

template <typename Function, typename... Arguments>
cudaError_t call(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return cudaErrorInsufficientDriver;
  const auto find = reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(driver, "cuGetProcAddress_v2"));
  void* function = nullptr;
  find(name, &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
  if (!function) return cudaErrorCallRequiresNewerDriver;
  return static_cast<cudaError_t>(reinterpret_cast<Function>(function)(arguments...));
}

cudaError_t initialise() {
  static const cudaError_t result = DRIVER(cuInit, 0);
  return result;
}

cudaError_t enter() {
  TRY(initialise());
  const std::lock_guard lock(state.mutex);
  CUcontext& context = state.primaries[currentDevice];
  if (!context) TRY(DRIVER(cuDevicePrimaryCtxRetain, &context, currentDevice));
  return DRIVER(cuCtxSetCurrent, context);
}

cudaError_t load(const void* onHost, Symbol& symbol) {
  TRY(enter());
  const std::lock_guard lock(state.mutex);
  if (!state.symbols.count(onHost)) return cudaErrorInvalidSymbol;
  symbol = state.symbols[onHost];
  Unit& unit = *symbol.unit;
  if (unit.library) return cudaSuccess;
  return DRIVER(cuLibraryLoadData, &unit.library, unit.fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

void remember(void** unit, const void* onHost, const char* name) {
  const std::lock_guard lock(state.mutex);
  state.symbols[onHost] = {reinterpret_cast<Unit*>(unit), name};
}

CUdeviceptr onDevice(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

}  // namespace

extern "C" {

// What the code that nvcc generates calls.

void** __cudaRegisterFatBinary(void* fatbin) {
  return reinterpret_cast<void**>(new Unit{fatbin});
}

void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}

char __cudaInitModule(void**) {
  return true;
}

void __cudaRegisterFunction(void** unit, const char* onHost, char*, const char* name, ...) {
  remember(unit, onHost, name);
}

void __cudaRegisterVar(void** unit, char* onHost, char*, const char* name, ...) {
  remember(unit, onHost, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t sharedBytes, cudaStream_t stream) {
  configuration = {grid, block, sharedBytes, stream};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* sharedBytes, cudaStream_t* stream) {
  *grid = configuration.grid;
  *block = configuration.block;
  *sharedBytes = configuration.sharedBytes;
  *stream = configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* onHost) {
  *kernel = onHost;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* onHost, dim3 grid, dim3 block, void** arguments, size_t sharedBytes,
                             cudaStream_t stream) {
  Symbol symbol;
  CUkernel kernel;
  TRY(load(onHost, symbol));
  TRY(DRIVER(cuLibraryGetKernel, &kernel, symbol.unit->library, symbol.name));
  return note(DRIVER(cuLaunchKernel, reinterpret_cast<CUfunction>(kernel), grid.x, grid.y, grid.z, block.x,
                     block.y, block.z, sharedBytes, stream, arguments, nullptr));
}

decltype(cudaLaunchKernel) __cudaLaunchKernel __attribute__((alias("cudaLaunchKernel")));

// Errors and devices.

cudaError_t cudaPeekAtLastError() {
  return lastError;
}

cudaError_t cudaGetLastError() {
  return std::exchange(lastError, cudaSuccess);
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = "an error without a driver to name it";
  DRIVER(cuGetErrorString, static_cast<CUresult>(error), &text);
  return text;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 0;
  return note(initialise() ?: DRIVER(cuDeviceGetCount, count));
}

cudaError_t cudaGetDevice(int* device) {
  *device = currentDevice;
  return note(initialise());
}

cudaError_t cudaSetDevice(int device) {
  TRY(initialise() ?: DRIVER(cuDeviceGet, &currentDevice, device));
  return note(enter());
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return note(initialise()
                  ?: DRIVER(cuDeviceGetAttribute, value, static_cast<CUdevice_attribute>(attribute), device));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {};
  TRY(cudaDeviceGetAttribute(&properties->major, cudaDevAttrComputeCapabilityMajor, device));
  TRY(cudaDeviceGetAttribute(&properties->minor, cudaDevAttrComputeCapabilityMinor, device));
  TRY(cudaDeviceGetAttribute(&properties->warpSize, cudaDevAttrWarpSize, device));
  TRY(cudaDeviceGetAttribute(&properties->multiProcessorCount, cudaDevAttrMultiProcessorCount, device));
  TRY(DRIVER(cuDeviceTotalMem, &properties->totalGlobalMem, device));
  TRY(DRIVER(cuDeviceGetUuid, &properties->uuid, device));
  return note(DRIVER(cuDeviceGetName, properties->name, sizeof properties->name, device));
}

cudaError_t cudaDeviceSynchronize() {
  return note(enter() ?: call<decltype(&cuCtxSynchronize_v2)>("cuCtxSynchronize", nullptr));
}

cudaError_t cudaDeviceReset() {
  TRY(initialise() ?: DRIVER(cuDevicePrimaryCtxReset, currentDevice));
  const std::lock_guard lock(state.mutex);
  state.primaries.erase(currentDevice);
  return cudaSuccess;
}

// Memory.

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return IN_CONTEXT(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(pointer), bytes);
}

cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned flags) {
  return IN_CONTEXT(cuMemAllocManaged, reinterpret_cast<CUdeviceptr*>(pointer), bytes, flags);
}

cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return IN_CONTEXT(cuMemHostAlloc, pointer, bytes, flags);
}

cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return cudaHostAlloc(pointer, bytes, 0);
}

cudaError_t cudaFree(void* pointer) {
  return pointer ? IN_CONTEXT(cuMemFree, onDevice(pointer)) : note(enter());
}

cudaError_t cudaFreeHost(void* pointer) {
  return IN_CONTEXT(cuMemFreeHost, pointer);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return IN_CONTEXT(cuMemcpy, onDevice(to), onDevice(from), bytes);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  return IN_CONTEXT(cuMemcpyAsync, onDevice(to), onDevice(from), bytes, stream);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return IN_CONTEXT(cuMemsetD8Async, onDevice(to), value, bytes, stream);
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* onHost) {
  Symbol symbol;
  TRY(load(onHost, symbol));
  const auto address = reinterpret_cast<CUdeviceptr*>(pointer);
  const cudaError_t error = DRIVER(cuLibraryGetGlobal, address, nullptr, symbol.unit->library, symbol.name);
  return note(error == cudaErrorSymbolNotFound ? cudaErrorInvalidSymbol : error);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  void* start;
  return cudaGetSymbolAddress(&start, symbol)
             ?: cudaMemcpy(static_cast<char*>(start) + offset, from, bytes, kind);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  void* start;
  return cudaGetSymbolAddress(&start, symbol)
             ?: cudaMemcpy(to, static_cast<char*>(start) + offset, bytes, kind);
}

// Streams, events and graphs.

// clang-format off
#define FORWARD(name, parameters, ...) cudaError_t name parameters { return IN_CONTEXT(__VA_ARGS__); }
FORWARD(cudaStreamCreate, (cudaStream_t* stream), cuStreamCreate, stream, 0)
FORWARD(cudaStreamCreateWithFlags, (cudaStream_t* stream, unsigned flags), cuStreamCreate, stream, flags)
FORWARD(cudaStreamDestroy, (cudaStream_t stream), cuStreamDestroy, stream)
FORWARD(cudaStreamQuery, (cudaStream_t stream), cuStreamQuery, stream)
FORWARD(cudaStreamSynchronize, (cudaStream_t stream), cuStreamSynchronize, stream)
FORWARD(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags),
        cuStreamWaitEvent, stream, event, flags)
FORWARD(cudaLaunchHostFunc, (cudaStream_t stream, cudaHostFn_t function, void* data),
        cuLaunchHostFunc, stream, function, data)
FORWARD(cudaEventCreate, (cudaEvent_t* event), cuEventCreate, event, 0)
FORWARD(cudaEventDestroy, (cudaEvent_t event), cuEventDestroy, event)
FORWARD(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), cuEventRecord, event, stream)
FORWARD(cudaEventSynchronize, (cudaEvent_t event), cuEventSynchronize, event)
FORWARD(cudaEventElapsedTime, (float* ms, cudaEvent_t start, cudaEvent_t end), cuEventElapsedTime, ms, start, end)
FORWARD(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t* graph), cuStreamEndCapture, stream, graph)
FORWARD(cudaStreamIsCapturing, (cudaStream_t stream, cudaStreamCaptureStatus* status),
        cuStreamIsCapturing, stream, reinterpret_cast<CUstreamCaptureStatus*>(status))
FORWARD(cudaThreadExchangeStreamCaptureMode, (cudaStreamCaptureMode* mode),
        cuThreadExchangeStreamCaptureMode, reinterpret_cast<CUstreamCaptureMode*>(mode))
FORWARD(cudaGraphInstantiate, (cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags),
        cuGraphInstantiateWithFlags, executable, graph, flags)
FORWARD(cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream), cuGraphLaunch, executable, stream)
FORWARD(cudaGraphExecDestroy, (cudaGraphExec_t executable), cuGraphExecDestroy, executable)
FORWARD(cudaGraphDestroy, (cudaGraph_t graph), cuGraphDestroy, graph)
// clang-format on

// By the name that NVIDIA's runtime asks for. The header's macro would add `_v2` to it.
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  using Begin = decltype(&cuStreamBeginCapture);
  return note(enter() ?: call<Begin>("cuStreamBeginCapture", stream, static_cast<CUstreamCaptureMode>(mode)));
}

}  // extern "C"
