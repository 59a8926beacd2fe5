#include "connection.hpp"

#include <set>

#include "driver.hpp"
#include "process.hpp"

namespace kclock {
namespace {

int attributeOf(cu::Device device, cu::DeviceAttribute attribute) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, attribute, device);
  return value;
}

int capabilityOf(cu::Device device) {
  return 10 * attributeOf(device, cu::capabilityMajor) + attributeOf(device, cu::capabilityMinor);
}

bool isExclusive(cu::Device device) {
  return attributeOf(device, cu::computeMode) == cu::exclusiveProcess;
}

wire::CudaDevice describe(cu::Device device, bool isAboutToBeTaken) {
  char name[256] = {};
  cu::Uuid uuid{};
  int version = 0;
  driver().cuDeviceGetName(name, sizeof name - 1, device);
  driver().cuDeviceGetUuid(&uuid, device);
  driver().cuDriverGetVersion(&version);
  wire::CudaDevice question;
  question.name = name;
  question.uuid = wire::bytesOf(&uuid, 1);
  question.version = version;
  question.capability = capabilityOf(device);
  question.multiprocessors = attributeOf(device, cu::multiprocessorCount);
  question.isExclusive = isExclusive(device);
  question.isAboutToBeTaken = isAboutToBeTaken;
  question.environment = environment();
  return question;
}

}  // namespace

Connection::Connection(cu::Device device) : orders(channel.ask(describe(device, false))) {}

// A thread that comes second must wait too, or its context would keep the calibration out.
void beforeContextOn(cu::Device device) {
  whileRecording([&] {
    static std::mutex mutex;
    static auto* const offered = new std::set<cu::Device>;
    const std::lock_guard lock(mutex);
    if (offered->insert(device).second && isExclusive(device)) Channel().ask(describe(device, true));
  });
}

bool areDevicesAlike() {
  int count = 0;
  cu::Device first = 0, other = 0;
  driver().cuDeviceGetCount(&count);
  driver().cuDeviceGet(&first, 0);
  for (int index = 1; index < count; index++) {
    driver().cuDeviceGet(&other, index);
    if (capabilityOf(other) != capabilityOf(first)) return false;
  }
  return true;
}

}  // namespace kclock
