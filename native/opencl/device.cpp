#include "device.hpp"

#include <link.h>
#include <unistd.h>

#include <climits>
#include <map>

#include "../channel/fork.hpp"
#include "pocl.hpp"

namespace kclock {
namespace {

// CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR, and its three bits.
constexpr cl_device_info clockCapabilities = 0x1076;
constexpr cl_bitfield everyScope = 7;
constexpr char clockExtension[] = "cl_khr_kernel_clock";

// Under the ForkLock.
struct Devices {
  std::map<cl_device_id, std::unique_ptr<Device>> byHandle;
  std::vector<Device*> connected;
};

cl_name_version named(const std::string& name) {
  cl_name_version entry{CL_MAKE_VERSION(1, 0, 0), {}};
  name.copy(entry.name, sizeof entry.name - 1);
  return entry;
}

cl_int CL_API_CALL getDeviceInfo(cl_device_id device, cl_device_info name, size_t capacity, void* value,
                                 size_t* size) {
  const bool isAboutClock = name == clockCapabilities || name == CL_DEVICE_EXTENSIONS ||
                            name == CL_DEVICE_EXTENSIONS_WITH_VERSION || name == CL_DEVICE_OPENCL_C_FEATURES;
  const bool isValid = isAboutClock && valueOf<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if (!isValid || !Device::of(device).hasSuppliedClock()) {
    return next.clGetDeviceInfo(device, name, capacity, value, size);
  }
  const Reply reply{capacity, value, size};
  if (name == clockCapabilities) return reply.bytes(&everyScope, sizeof everyScope);
  if (name == CL_DEVICE_EXTENSIONS)
    return reply.text(textOf(next.clGetDeviceInfo, device, name) + " " + clockExtension);
  auto entries = listOf<cl_name_version>(next.clGetDeviceInfo, device, name);
  // A device before OpenCL 3.0 has no such lists.
  if (entries.empty()) return next.clGetDeviceInfo(device, name, capacity, value, size);
  if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION) {
    entries.push_back(named(clockExtension));
  } else {
    for (const char* scope : {"device", "work_group", "sub_group"}) {
      entries.push_back(named(std::string("__opencl_c_kernel_clock_scope_") + scope));
    }
  }
  return reply.list(entries);
}

}  // namespace

std::vector<std::string> loadedLibraries() {
  std::vector<std::string> paths;
  // Nothing may be thrown through the C library, which holds a lock meanwhile.
  const auto add = [](dl_phdr_info* library, size_t, void* list) -> int {
    return !hadMemoryFor(
        [&] { static_cast<std::vector<std::string>*>(list)->push_back(library->dlpi_name); });
  };
  if (dl_iterate_phdr(add, &paths) != 0) throw std::bad_alloc();
  // The program comes first, and has no name there.
  char program[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", program, sizeof program);
  if (length > 0 && !paths.empty()) paths[0].assign(program, length);
  return paths;
}

Device& Device::of(cl_device_id device) {
  while (auto parent = valueOf<cl_device_id>(next.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE))
    device = parent;
  const bool isCpu =
      valueOf<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
  const ForkLock lock;
  std::unique_ptr<Device>& known = lasting<Devices>().byHandle[device];
  if (!known) known.reset(new Device(device, isCpu));
  return *known;
}

std::vector<Device*> Device::connected() {
  const ForkLock lock;
  return lasting<Devices>().connected;
}

Message Device::described(MessageKind kind) const {
  Message message(kind);
  const auto platform = valueOf<cl_platform_id>(next.clGetDeviceInfo, handle, CL_DEVICE_PLATFORM);
  message.blob("opencl").blob(textOf(next.clGetPlatformInfo, platform, CL_PLATFORM_NAME));
  for (const cl_device_info name : {CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_DEVICE_EXTENSIONS}) {
    message.blob(textOf(next.clGetDeviceInfo, handle, name));
  }
  message.word(isCpu).word(valueOf<cl_bitfield>(next.clGetDeviceInfo, handle, clockCapabilities));
  message.word(valueOf<cl_uint>(next.clGetDeviceInfo, handle, CL_DEVICE_MAX_COMPUTE_UNITS));
  message.environment().texts(loadedLibraries());
  return message;
}

bool Device::isRecorded() {
  connecting_([this] {
    channel_ = std::make_unique<Channel>();
    Answer answer = channel_->ask(described(MessageKind::device));
    memoryBytes = valueOf<cl_ulong>(next.clGetDeviceInfo, handle, CL_DEVICE_GLOBAL_MEM_SIZE);
    mostSlots = answer.word();
    countsLaunches = answer.word();
    if (isCpu) wrapGroupsOnPocl(handle);
    const ForkLock lock;
    lasting<Devices>().connected.push_back(this);
  });
  return mostSlots > 0 && channel_->isOpen();
}

void Device::noteLaunchInChild(const std::string& name) {
  if (const ForkLock lock; !launchedInChild_.insert(name).second) return;
  Channel own;
  own.ask(described(MessageKind::device));
  tellOfKernel(own, {0, Refusal::forkedChild, name, {}, false});
  own.ask(useOf(0, ""));
}

Answer tellOfKernel(Channel& channel, const KernelFacts& kernel) {
  Message message(MessageKind::kernel);
  message.word(kernel.number).word(kernel.refusal).blob(kernel.name).word(kernel.programs.size());
  for (const uint32_t number : kernel.programs) message.word(number);
  return Answer(channel.ask(message.word(kernel.hasOtherSubGroups)).blob());
}

Message useOf(uint32_t kernel, const std::string& givenName) {
  return Message(MessageKind::use).word(kernel).word(Refusal::none).blob(givenName).blob("");
}

// These have connections of their own, since a program still needs its clock when the recording has stopped.
Message Device::aboutClock(Origin origin, bool isBuild) const {
  return described(MessageKind::supply).word(origin).word(isBuild);
}

bool Device::hasSuppliedClock() {
  askingForClock_([this] { hasSuppliedClock_ = Channel().ask(aboutClock(Origin::other, false)).word(); });
  return hasSuppliedClock_;
}

void announceProcess() {
  hadMemoryFor([] { Channel().tell(Message(MessageKind::loaded).texts(loadedLibraries())); });
}

void hookDevices(cl_icd_dispatch& table) {
  table.clGetDeviceInfo = guarded<getDeviceInfo>;
}

}  // namespace kclock
