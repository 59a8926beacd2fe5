// The functions that the layer intercepts, each list beside the code that implements it.
#pragma once

#include <string_view>
#include <vector>

#include "api.hpp"

namespace kclock {

struct Hook {
  std::string_view name;
  PFN_vkVoidFunction function;
};

// The first cast checks the signature.
#define KCLOCK_HOOK_AS(name, function)                                                    \
  Hook {                                                                                  \
    "vk" #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##name>(function)) \
  }
#define KCLOCK_HOOK(name) KCLOCK_HOOK_AS(name, name)
// For a function template that serves several functions, given the next layer's as its first argument.
#define KCLOCK_HOOK_WITH(name, generic) KCLOCK_HOOK_AS(name, generic<&Driver::name>)

std::vector<Hook> creationHooks();
std::vector<Hook> kernelHooks();
std::vector<Hook> commandHooks();
std::vector<Hook> submitHooks();

struct Instance : InstanceFunctions {
  VkInstance handle = VK_NULL_HANDLE;
  uint32_t apiVersion = 0;
};

// Takes an instance or a physical device.
const Instance* instanceOf(const void* handle);

}  // namespace kclock
