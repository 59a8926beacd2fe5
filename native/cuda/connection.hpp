// A connection to kclock that speaks for one device.
#pragma once

#include "../channel/channel.hpp"
#include "api.hpp"

namespace kclock {

struct Connection {
  explicit Connection(cu::Device device);

  Channel channel;
  const wire::DeviceOrders orders;
};

// Clocks are measured in a process of kclock's. A device that serves one process at a time lets that in only
// before the program has a context there.
void beforeContextOn(cu::Device device);

// Whether all devices that the process sees have one compute capability.
bool areDevicesAlike();

}  // namespace kclock
