// Launches, and the calls in which a program waits for them.

#include <algorithm>

#include "collector.hpp"

namespace kclock {
namespace {

// The arguments of clEnqueueNDRangeKernel, but for the kernel and the event.
struct Range {
  cl_command_queue queue;
  cl_uint axes;
  const size_t *offset, *global, *local;
  cl_uint waitCount;
  const cl_event* waits;
  // The event of a task names another command than that of a range of one.
  bool isTask = false;

  cl_int launch(cl_kernel kernel, cl_event* event) const {
    if (isTask) return next.clEnqueueTask(queue, kernel, waitCount, waits, event);
    return next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waitCount, waits, event);
  }

  // Empty and invalid ranges are the driver's to judge.
  bool hasWork() const {
    const auto hasZero = [this](const size_t* sizes) {
      return std::count(sizes, sizes + axes, size_t{0}) > 0;
    };
    return axes >= 1 && axes <= 3 && global && !hasZero(global) && !(local && hasZero(local));
  }
};

void introduce(Identity& kernel) {
  Channel& channel = kernel.twin->device.channel();
  if (hasUnknownSetter && !kernel.twin->hasState) kernel.refusal = Refusal::unknownSetter;
  if (kernel.wouldBelieSubGroups()) kernel.refusal = Refusal::twinDiffers;
  const wire::OpenclKernel question = kernel.introduction(kernel.refusal);
  kernel.number = question.number;
  if (const auto needs = channel.ask(question)) kernel.needs = *needs;
  kernel.treatment = askTreatment(channel, kernel.number, kernel.givenName);
}

bool isWanted(const Identity& kernel) {
  Device& device = kernel.twin->device;
  if (kernel.treatment == Treatment::leave || !device.isRecorded()) return false;
  if (!device.countsLaunches) return true;
  wire::Select select;
  select.kernels = {kernel.number};
  return choiceAt(device.channel().ask(select), 0) == Choice::wanted;
}

// A driver may choose other work-groups for the twin, and results can depend on them, so it is asked for its
// choice.
void fixLocalSize(Range& range, cl_kernel own, size_t (&sizes)[3]) {
  if (range.local) return;
  // A required size leaves no choice, and to pass it would hide the error that a driver may give for none.
  if (requiredGroupOf(own, deviceOf(range.queue))[0] != 0) return;
  using Suggest =
      cl_int(CL_API_CALL*)(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*, size_t*);
  for (const char* name :
       {"clGetKernelSuggestedLocalWorkSizeKHR", "clGetKernelSuggestedLocalWorkSizeINTEL"}) {
    const auto suggest = range.local ? nullptr : extensionOf<Suggest>(contextOf(own), name);
    if (suggest && suggest(range.queue, own, range.axes, range.offset, range.global, sizes) == CL_SUCCESS)
      range.local = sizes;
  }
}

// For a range whose local size is still the driver's to choose. A CPU runtime goes by the range and the
// limits that it tells, and a GPU's driver perhaps also by registers.
bool mayBelieGroups(const Range& range, cl_kernel own, const Identity& kernel) {
  if (range.local || kernel.needs.ignoresGroups || requiredGroupOf(own, deviceOf(range.queue))[0] != 0)
    return false;
  return kernel.hasOtherLimits || !kernel.twin->device.isCpu;
}

// Where the driver chooses the work-groups, each work-item may be one.
uint32_t slotsFor(const Range& range, const Identity& kernel) {
  const uint32_t most = kernel.twin->device.mostSlots;
  double groups = 1, items = 1;
  for (cl_uint axis = 0; axis < range.axes; axis++) {
    const size_t size = range.local ? range.local[axis] : 1;
    groups *= (range.global[axis] - 1) / size + 1;
    items *= size;
  }
  const uint64_t streams = (uint64_t(items) - 1) / std::max(kernel.needs.streamItems, 1u) + 1;
  const double slots = groups * streams * kernel.needs.streamSlots;
  return slots == 0 || slots > most ? most : uint32_t(slots);
}

cl_int launchTwin(Kernel& kernel, const StandIn& standIn, const Range& range, cl_mem buffer,
                  cl_event* event) {
  std::lock_guard lock(kernel.mutex);
  return standIn.identity->twin->use(Twin::Copy::twin, [&] {
    const cl_kernel twin = standIn.with(buffer);
    return twin ? range.launch(twin, event) : CL_INVALID_KERNEL;
  });
}

// For a launch that cannot have probes. If it fails this way too, that is the program's error.
cl_int launchUnrecorded(Kernel& kernel, const StandIn& standIn, cl_kernel own, const Range& given,
                        const Range& range, cl_event* event) {
  Twin& twin = *standIn.identity->twin;
  const cl_int status =
      twin.hasState ? launchTwin(kernel, standIn, range, nullptr, event) : CL_INVALID_KERNEL;
  if (status == CL_SUCCESS) return status;
  cl_int ownStatus = status;
  twin.use(Twin::Copy::own, [&] { return ownStatus = given.launch(own, event); });
  return ownStatus;
}

cl_int launchKnown(Kernel& kernel, StandIn& standIn, cl_kernel own, const Range& given, cl_event* event) {
  Identity& identity = *standIn.identity;
  Device& device = identity.twin->device;
  identity.asking([&] { introduce(identity); });
  const bool hasProbes = identity.treatment == Treatment::record && device.isRecorded();
  const bool needsTwin = standIn.handle && identity.twin->hasState;
  const bool isChosen = isWanted(identity);
  const bool wanted = device.admitsLaunch() && isChosen;
  if (!hasProbes && !needsTwin && !wanted) return given.launch(own, event);

  Range range = given;
  size_t suggested[3];
  fixLocalSize(range, own, suggested);
  if (hasProbes && mayBelieGroups(range, own, identity)) {
    if (wanted) noteUnrecorded(identity, Refusal::openGroupSize);
    return launchUnrecorded(kernel, standIn, own, given, range, event);
  }
  Launch launch{standIn.identity, nullptr, nullptr, {}, range.queue, contextOf(own), deviceOf(range.queue)};
  for (cl_uint axis = 0; range.local && axis < 3; axis++) {
    launch.grid[axis] = axis < range.axes ? (range.global[axis] - 1) / range.local[axis] + 1 : 1;
  }
  if (wanted && hasProbes) {
    launch.loan = identity.twin->buffers.lend(device, launch.context, slotsFor(range, identity));
    if (!launch.loan) device.lackedMemory = true;
  }

  cl_event made = nullptr;
  const cl_mem buffer = launch.loan ? launch.loan->buffer->handle.get() : nullptr;
  const bool usesTwin = hasProbes || (needsTwin && identity.treatment != Treatment::time);
  const cl_int status =
      usesTwin ? launchTwin(kernel, standIn, range, buffer, &made) : given.launch(own, &made);
  if (status != CL_SUCCESS && usesTwin) {
    const cl_int secondStatus = launchUnrecorded(kernel, standIn, own, given, range, event);
    if (secondStatus == CL_SUCCESS && hasProbes) {
      wire::Missed missed;
      missed.kernel = identity.number;
      device.channel().tell(missed);
    }
    return secondStatus;
  }
  if (status != CL_SUCCESS) return status;
  launch.event.reset(made);
  if (event) next.clRetainEvent(*event = made);
  if (wanted && (buffer || !hasProbes)) collectWhenFinished(std::move(launch));
  return status;
}

cl_int enqueue(const Range& range, cl_kernel own, cl_event* event) {
  noteLaunch();
  const auto kernel = Kernels::all().find(own);
  const cl_device_id device = kernel && range.hasWork() ? deviceOf(range.queue) : nullptr;
  if (!device) return range.launch(own, event);
  if (ForkLock::hasForked() && Device::of(device).isInherited())
    Device::of(device).noteLaunchInChild(textOf(next.clGetKernelInfo, own, CL_KERNEL_FUNCTION_NAME));
  const auto standIn = kernel->standIns.find(&Device::of(device));
  if (standIn != kernel->standIns.end()) return launchKnown(*kernel, standIn->second, own, range, event);
  // The device may have none because kclock was stopped, and then the launch counts as missed.
  Device::of(device).admitsLaunch();
  return range.launch(own, event);
}

cl_int CL_API_CALL enqueueRange(cl_command_queue queue, cl_kernel own, cl_uint axes, const size_t* offset,
                                const size_t* global, const size_t* local, cl_uint waitCount,
                                const cl_event* waits, cl_event* event) {
  return enqueue({queue, axes, offset, global, local, waitCount, waits}, own, event);
}

cl_int CL_API_CALL enqueueTask(cl_command_queue queue, cl_kernel own, cl_uint waitCount,
                               const cl_event* waits, cl_event* event) {
  const size_t one = 1;
  return enqueue({queue, 1, nullptr, &one, &one, waitCount, waits, true}, own, event);
}

// For commands that the program may ask to block. Their flag follows the queue, or the memory object.
template <auto command>
void collectAfterBlocking(cl_icd_dispatch& table) {
  table.*command = [](cl_command_queue queue, auto second, auto third, auto... rest) {
    const cl_bool blocks = std::get<std::is_same_v<decltype(second), cl_mem>>(std::tuple(second, third));
    return afterWait((next.*command)(queue, second, third, rest...), blocks);
  };
}

}  // namespace

void hookLaunches(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = guarded<enqueueRange>;
  table.clEnqueueTask = guarded<enqueueTask>;
  table.clFinish = [](cl_command_queue queue) { return afterWait(next.clFinish(queue)); };
  table.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    return afterWait(next.clWaitForEvents(count, events));
  };
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueReadBuffer>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueWriteBuffer>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueMapBuffer>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueReadBufferRect>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueWriteBufferRect>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueReadImage>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueWriteImage>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueMapImage>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueSVMMemcpy>(table);
  collectAfterBlocking<&cl_icd_dispatch::clEnqueueSVMMap>(table);
}

}  // namespace kclock
