#pragma once

#include "api.hpp"

namespace kclock {

using CreateQueue = decltype(next.clCreateCommandQueueWithProperties);

// `create` is the core function or its extension's twin.
cl_command_queue createQueueThrough(CreateQueue create, cl_context context, cl_device_id device,
                                    const cl_queue_properties* properties, cl_int* status);

}  // namespace kclock
