// Compiles only if the shim's own declarations of the driver's API agree with NVIDIA's.

#include "../../../native/cuda/api.hpp"

// This makes the header declare every version of a function under its own symbol.
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <cudaTypedefs.h>

#include <type_traits>

namespace cu = kclock::cu;

// They are in cudaProfiler.h, which is in a package of its own.
CUresult cuProfilerStart(), cuProfilerStop();
using PFN_cuProfilerStart_v4000 = CUresult (*)();
using PFN_cuProfilerStop_v4000 = CUresult (*)();

// NVIDIA's type for each of ours.
template <typename Ours>
struct Theirs {
  using Type = Ours;
};
template <typename Ours>
using TheirsFor = typename Theirs<Ours>::Type;
template <typename Ours>
struct Theirs<Ours*> {
  using Type = TheirsFor<Ours>*;
};
template <typename Ours>
struct Theirs<const Ours> {
  using Type = const TheirsFor<Ours>;
};

#define STANDS_FOR(ours, theirs) \
  template <>                    \
  struct Theirs<cu::ours> {      \
    using Type = theirs;         \
  };
#define SAME_SIZE(ours, theirs) \
  STANDS_FOR(ours, theirs)      \
  static_assert(sizeof(cu::ours) == sizeof(theirs) && alignof(cu::ours) == alignof(theirs));

SAME_SIZE(Context, CUcontext)
SAME_SIZE(GreenContext, CUgreenCtx)
SAME_SIZE(Module, CUmodule)
SAME_SIZE(Library, CUlibrary)
SAME_SIZE(Function, CUfunction)
SAME_SIZE(Kernel, CUkernel)
SAME_SIZE(Stream, CUstream)
SAME_SIZE(Event, CUevent)
SAME_SIZE(Graph, CUgraph)
SAME_SIZE(GraphNode, CUgraphNode)
SAME_SIZE(GraphExec, CUgraphExec)
SAME_SIZE(Resources, CUdevResourceDesc)
SAME_SIZE(Result, CUresult)
SAME_SIZE(DeviceAttribute, CUdevice_attribute)
SAME_SIZE(FunctionAttribute, CUfunction_attribute)
SAME_SIZE(CaptureMode, CUstreamCaptureMode)
SAME_SIZE(CaptureStatus, CUstreamCaptureStatus)
SAME_SIZE(NodeType, CUgraphNodeType)
SAME_SIZE(LibraryOption, CUlibraryOption)
SAME_SIZE(JitOption, CUjit_option)
SAME_SIZE(Uuid, CUuuid)
SAME_SIZE(LaunchAttribute, CUlaunchAttribute)
SAME_SIZE(LaunchConfig, CUlaunchConfig)
SAME_SIZE(DeviceLaunch, CUDA_LAUNCH_PARAMS_v1)
SAME_SIZE(KernelNodeV1, CUDA_KERNEL_NODE_PARAMS_v1)
SAME_SIZE(KernelNode, CUDA_KERNEL_NODE_PARAMS_v2)
STANDS_FOR(NodeParameters, CUgraphNodeParams)
STANDS_FOR(Affinity, CUexecAffinityParam)
STANDS_FOR(ContextParameters, CUctxCreateParams)
STANDS_FOR(EdgeData, CUgraphEdgeData)
STANDS_FOR(SymbolStatus, CUdriverProcAddressQueryResult)
STANDS_FOR(InstantiateParameters, CUDA_GRAPH_INSTANTIATE_PARAMS)
STANDS_FOR(UpdateResult, CUgraphExecUpdateResult)
STANDS_FOR(UpdateResultInfo, CUgraphExecUpdateResultInfo)

template <typename... Parameters>
struct Theirs<cu::Result (*)(Parameters...)> {
  using Type = CUresult (*)(TheirsFor<Parameters>...);
};

// The symbol has these parameters, and so has what cuGetProcAddress gives for that name and version.
#define CHECK_FUNCTION(name, abi, stream, since, ...)                                                    \
  static_assert(                                                                                         \
      std::is_same_v<TheirsFor<decltype(cu::Driver::name##abi##stream)>, decltype(&name##abi##stream)>); \
  static_assert(std::is_same_v<decltype(&name##abi##stream), PFN_##name##_v##since##stream>);
KCLOCK_CUDA_HOOKED(CHECK_FUNCTION)
KCLOCK_CUDA_CALLED(CHECK_FUNCTION)

#define SAME_VALUE(ours, theirs) static_assert(static_cast<long>(cu::ours) == static_cast<long>(theirs));
SAME_VALUE(success, CUDA_SUCCESS)
SAME_VALUE(notReady, CUDA_ERROR_NOT_READY)
SAME_VALUE(notSupported, CUDA_ERROR_NOT_SUPPORTED)
SAME_VALUE(multiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
SAME_VALUE(computeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
SAME_VALUE(exclusiveProcess, CU_COMPUTEMODE_EXCLUSIVE_PROCESS)
SAME_VALUE(deviceLaunchable, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
SAME_VALUE(capabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
SAME_VALUE(capabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
SAME_VALUE(maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
SAME_VALUE(registerCount, CU_FUNC_ATTRIBUTE_NUM_REGS)
SAME_VALUE(relaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED)
SAME_VALUE(notCapturing, CU_STREAM_CAPTURE_STATUS_NONE)
SAME_VALUE(kernelNode, CU_GRAPH_NODE_TYPE_KERNEL)
SAME_VALUE(childGraphNode, CU_GRAPH_NODE_TYPE_GRAPH)
SAME_VALUE(conditionalNode, CU_GRAPH_NODE_TYPE_CONDITIONAL)
SAME_VALUE(programmaticSerialisation, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
SAME_VALUE(wallTime, CU_JIT_WALL_TIME)
SAME_VALUE(infoLog, CU_JIT_INFO_LOG_BUFFER)
SAME_VALUE(infoLogBytes, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES)
SAME_VALUE(errorLog, CU_JIT_ERROR_LOG_BUFFER)
SAME_VALUE(errorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
SAME_VALUE(nonBlockingStream, CU_STREAM_NON_BLOCKING)
SAME_VALUE(untimedEvent, CU_EVENT_DISABLE_TIMING)
SAME_VALUE(findLegacy, CU_GET_PROC_ADDRESS_LEGACY_STREAM)
SAME_VALUE(findPerThread, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)

#define SAME_PLACE(type, ours, theirs) \
  static_assert(offsetof(cu::type, ours) == offsetof(TheirsFor<cu::type>, theirs));
SAME_PLACE(LaunchAttribute, value, value)
SAME_PLACE(LaunchConfig, block, blockDimX)
SAME_PLACE(LaunchConfig, stream, hStream)
SAME_PLACE(LaunchConfig, attributes, attrs)
SAME_PLACE(LaunchConfig, attributeCount, numAttrs)
SAME_PLACE(DeviceLaunch, grid, gridDimX)
SAME_PLACE(DeviceLaunch, block, blockDimX)
SAME_PLACE(DeviceLaunch, stream, hStream)
SAME_PLACE(KernelNodeV1, grid, gridDimX)
SAME_PLACE(KernelNodeV1, block, blockDimX)
SAME_PLACE(KernelNode, launch.grid, gridDimX)
SAME_PLACE(KernelNode, kernel, kern)
SAME_PLACE(NodeParameters, kernel.launch.grid, kernel.gridDimX)
SAME_PLACE(NodeParameters, kernel.kernel, kernel.kern)
SAME_PLACE(NodeParameters, graph, graph.graph)

// The one constant that is a cast.
int main() {
  return reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD) != cu::perThreadStream;
}
