// Stands in for libhsa-runtime64, on AMD's own declarations. HSA_GPUS lists the GPUs, as `gfx90a:25000000`
// with commas between. A rate of `fail` makes that query fail, and `crash` ends the process. A CPU is listed
// first.

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Agent {
  std::string name, rate;
};

std::vector<Agent> agents() {
  std::vector<Agent> all = {{"cpu", "1000000000"}};
  std::istringstream list(std::getenv("HSA_GPUS"));
  for (Agent gpu; std::getline(list, gpu.name, ':') && std::getline(list, gpu.rate, ',');) all.push_back(gpu);
  return all;
}

int users = 0;

}  // namespace

hsa_status_t hsa_init() {
  users++;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down() {
  if (users-- == 0) std::abort();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void*), void* data) {
  if (users == 0) return HSA_STATUS_ERROR_NOT_INITIALIZED;
  hsa_status_t status = HSA_STATUS_SUCCESS;
  for (uint64_t index = 0; index < agents().size() && status == HSA_STATUS_SUCCESS; index++)
    status = visit({index}, data);
  return status;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t handle, hsa_agent_info_t attribute, void* value) {
  const Agent agent = agents().at(handle.handle);
  switch (static_cast<int>(attribute)) {
    case HSA_AGENT_INFO_DEVICE:
      *static_cast<hsa_device_type_t*>(value) =
          handle.handle == 0 ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
      return HSA_STATUS_SUCCESS;
    case HSA_AGENT_INFO_NAME:
      std::strcpy(static_cast<char*>(value), agent.name.c_str());
      return HSA_STATUS_SUCCESS;
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
      std::strcpy(static_cast<char*>(value), ("Board with " + agent.name).c_str());
      return HSA_STATUS_SUCCESS;
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
      if (agent.rate == "crash") std::abort();
      if (agent.rate == "fail") return HSA_STATUS_ERROR_INVALID_ARGUMENT;
      *static_cast<uint64_t*>(value) = std::stoull(agent.rate);
      return HSA_STATUS_SUCCESS;
    default:
      return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
}
