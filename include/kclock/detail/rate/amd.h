// The rate of an AMD GPU's steady clock, from its runtimes. The board sets it, so no table of chips can: 25,
// 27 and 100 MHz all occur. Each function gives 0 where the runtime is missing, fails, or itself answers 0.

#ifndef KCLOCK_DETAIL_RATE_AMD_H
#define KCLOCK_DETAIL_RATE_AMD_H

#include "../system.h"

KC_DETAIL_HOST_FUNCTION int kc_detail_bind_hip(void* function, const char* name) {
  const char* const libraries[] = {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6",
                                   "libamdhip64.so.5", KC_DETAIL_NULL};
  return kc_detail_bind(function, name, libraries);
}

KC_DETAIL_HOST_FUNCTION int kc_detail_bind_hsa(void* function, const char* name) {
  const char* const libraries[] = {"libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1",
                                   KC_DETAIL_NULL};
  return kc_detail_bind(function, name, libraries);
}

// A walk over HSA's agents, each of which is a 64-bit handle.
typedef struct {
  int (*agent_get_info)(kc_u64 agent, int attribute, void* value);
  int wanted;
  int gpus;
  kc_u64 hertz;
} kc_detail_hsa_walk;

enum { kc_detail_every_gpu = -1 };

KC_DETAIL_HOST_FUNCTION int kc_detail_hsa_visit(kc_u64 agent, void* data) {
  const int agent_info_device = 17, device_type_gpu = 1, amd_agent_info_timestamp_frequency = 0xa016;
  kc_detail_hsa_walk* walk = (kc_detail_hsa_walk*)data;
  int type = 0;
  kc_u64 hertz = 0;
  if (walk->agent_get_info(agent, agent_info_device, &type) != 0 || type != device_type_gpu) return 0;
  if (walk->agent_get_info(agent, amd_agent_info_timestamp_frequency, &hertz) != 0) hertz = 0;
  const int gpu = walk->gpus++;
  if (walk->wanted == kc_detail_every_gpu) {
    walk->hertz = gpu == 0 || hertz == walk->hertz ? hertz : 0;
  } else if (gpu == walk->wanted) {
    walk->hertz = hertz;
  }
  return 0;
}

// Other APIs number the GPUs their own way. For them, `kc_detail_every_gpu` gives the rate if all have the
// same.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_hsa_hertz(int gpu) {
  int (*init)(void) = KC_DETAIL_NULL;
  int (*shut_down)(void) = KC_DETAIL_NULL;
  int (*iterate_agents)(int (*visit)(kc_u64, void*), void* data) = KC_DETAIL_NULL;
  kc_detail_hsa_walk walk = {KC_DETAIL_NULL, gpu, 0, 0};
  const int is_bound = kc_detail_bind_hsa(&init, "hsa_init") &&
                       kc_detail_bind_hsa(&shut_down, "hsa_shut_down") &&
                       kc_detail_bind_hsa(&iterate_agents, "hsa_iterate_agents") &&
                       kc_detail_bind_hsa(&walk.agent_get_info, "hsa_agent_get_info");
  if (!is_bound || init() != 0) return 0;
  const int status = iterate_agents(kc_detail_hsa_visit, &walk);
  shut_down();
  return status == 0 ? walk.hertz : 0;
}

// HIP keeps a failure of ours for the program's next `hipGetLastError`. This forgets it, unless one of the
// program's own was waiting.
typedef struct {
  int (*take)(void);
} kc_detail_hip_errors;

KC_DETAIL_HOST_FUNCTION kc_detail_hip_errors kc_detail_hip_begin(void) {
  kc_detail_hip_errors errors = {KC_DETAIL_NULL};
  int (*peek)(void);
  if (kc_detail_bind_hip(&peek, "hipPeekAtLastError") && peek() == 0) {
    kc_detail_bind_hip(&errors.take, "hipGetLastError");
  }
  return errors;
}

KC_DETAIL_HOST_FUNCTION void kc_detail_hip_end(kc_detail_hip_errors errors) {
  if (errors.take) errors.take();
}

// ROCm 5.3 and earlier lack the attribute, and some devices answer 0; HSA is asked then.
KC_DETAIL_HOST_FUNCTION kc_u64 kc_detail_hip_hertz(int device) {
  const int attribute_wall_clock_rate = 10017;
  int (*get_device_count)(int* count);
  int (*get_attribute)(int* value, int attribute, int device);
  if (!kc_detail_bind_hip(&get_device_count, "hipGetDeviceCount")) return 0;
  if (!kc_detail_bind_hip(&get_attribute, "hipDeviceGetAttribute")) return 0;
  int count = 0, kilohertz = 0;
  const kc_detail_hip_errors errors = kc_detail_hip_begin();
  const int exists = get_device_count(&count) == 0 && device >= 0 && device < count;
  const int is_answered = exists && get_attribute(&kilohertz, attribute_wall_clock_rate, device) == 0;
  kc_detail_hip_end(errors);
  if (is_answered && kilohertz > 0) return (kc_u64)kilohertz * 1000;
  return exists ? kc_detail_hsa_hertz(kc_detail_every_gpu) : 0;
}

#endif
