// Which clocks a SYCL device has, asked on the host.

#ifndef KCLOCK_DETAIL_CLOCK_SYCL_SCOPES_HPP
#define KCLOCK_DETAIL_CLOCK_SYCL_SCOPES_HPP

#include "../system.h"

namespace kc_detail {

// The bits of CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR.
enum : kc_u64 { device_scope = 1, work_group_scope = 2, sub_group_scope = 4, every_scope = 7 };

#ifdef KC_DETAIL_ADAPTIVECPP

// Its cuda, hip and omp targets have all three, and the header compiles no clock for any other.
static inline kc_u64 scopes_of(const sycl::device&) {
#ifdef KC_DETAIL_ONE_PASS
  return 0;
#else
  return every_scope;
#endif
}

#else

inline kc_u64 opencl_scopes_of(const sycl::device& device) {
  const char* const libraries[] = {"libOpenCL.so.1", nullptr};
  const kc_u32 kernel_clock_capabilities = 0x1076;
  int (*get_info)(void* device, kc_u32 name, std::size_t size, void* value, std::size_t* written);
  int (*release)(void* device);
  if (!kc_detail_bind(&get_info, "clGetDeviceInfo", libraries)) return 0;
  if (!kc_detail_bind(&release, "clReleaseDevice", libraries)) return 0;
  void* native = sycl::get_native<sycl::backend::opencl>(device);
  kc_u64 scopes = 0;
  const int status = get_info(native, kernel_clock_capabilities, sizeof scopes, &scopes, nullptr);
  release(native);
  return status == 0 ? scopes : 0;
}

// On NVIDIA, AMD and the native CPU, DPC++'s own aspects speak of its own clock, so they are not asked.
inline kc_u64 scopes_of(const sycl::device& device) {
  switch (device.get_backend()) {
    case sycl::backend::opencl:
      return opencl_scopes_of(device);
    case sycl::backend::ext_oneapi_cuda:
    case sycl::backend::ext_oneapi_hip:
    case sycl::backend::ext_oneapi_native_cpu:
      return every_scope;
    default:
#ifdef SYCL_EXT_ONEAPI_CLOCK
      return (device.has(sycl::aspect::ext_oneapi_clock_device) ? device_scope : 0) |
             (device.has(sycl::aspect::ext_oneapi_clock_work_group) ? work_group_scope : 0) |
             (device.has(sycl::aspect::ext_oneapi_clock_sub_group) ? sub_group_scope : 0);
#else
      return 0;
#endif
  }
}

#endif

}  // namespace kc_detail

#endif
