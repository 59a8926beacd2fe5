#include "connection.hpp"

#include "driver.hpp"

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

Message describe(cu::Device device) {
  char name[256] = {};
  cu::Uuid uuid{};
  int version = 0;
  driver().cuDeviceGetName(name, sizeof name - 1, device);
  driver().cuDeviceGetUuid(&uuid, device);
  driver().cuDriverGetVersion(&version);
  Message message(MessageKind::device);
  message.blob("cuda").blob(name).blob(&uuid, sizeof uuid).word(version).word(capabilityOf(device));
  return message.word(attributeOf(device, cu::multiprocessorCount)).environment();
}

}  // namespace

Connection::Connection(cu::Device device) {
  Answer answer = channel.ask(describe(device));
  slots = answer.word();
  asksForEachLaunch = answer.word();
  timesLaunches = answer.word();
  obeysProfilerCalls = answer.word();
  collectsInWaits = answer.word();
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
