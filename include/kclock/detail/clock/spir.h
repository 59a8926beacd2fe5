// Code that a driver compiles further: SPIR-V, and OpenCL C for a processor that we do not know.
//
// It calls the functions of cl_khr_kernel_clock, by their mangled names since not every compiler declares
// them. They serve more drivers than `__spirv_ReadClockKHR`, which Intel's CPU runtime refuses.

#ifndef KCLOCK_DETAIL_CLOCK_SPIR_H
#define KCLOCK_DETAIL_CLOCK_SPIR_H

#include "../platform.h"

// Only a driver defines __OPENCL_VERSION__; ahead of time the device is unknown, and every scope compiles.
// Intel's CPU runtime, known by its own extension, has the functions in OpenCL C 1.2 too, but not the macros.
#if !defined(__OPENCL_VERSION__) || (defined(cl_intel_vec_len_hint) && __OPENCL_C_VERSION__ < 200)
#define KC_DETAIL_EVERY_SCOPE
#endif

#if defined(KC_DETAIL_EVERY_SCOPE) || defined(__opencl_c_kernel_clock_scope_sub_group)
#define KC_CLOCK_SUB_GROUP_BITS 32
#define KC_DETAIL_READ_SUB_GROUP() kc_detail_spir_sub_group()
KC_DETAIL_IMPORTED kc_u64 kc_detail_spir_sub_group(void) __asm__("_Z20clock_read_sub_groupv");
#endif

#if defined(KC_DETAIL_EVERY_SCOPE) || defined(__opencl_c_kernel_clock_scope_work_group)
#define KC_CLOCK_WORK_GROUP_BITS 32
#define KC_DETAIL_READ_WORK_GROUP() kc_detail_spir_work_group()
KC_DETAIL_IMPORTED kc_u64 kc_detail_spir_work_group(void) __asm__("_Z21clock_read_work_groupv");
#endif

#if defined(KC_DETAIL_EVERY_SCOPE) || defined(__opencl_c_kernel_clock_scope_device)
#define KC_CLOCK_DEVICE_BITS 32
#define KC_DETAIL_READ_DEVICE() kc_detail_spir_device()
KC_DETAIL_IMPORTED kc_u64 kc_detail_spir_device(void) __asm__("_Z17clock_read_devicev");
#endif

#define KC_DETAIL_NO_CLOCK \
  "the driver offers no cl_khr_kernel_clock of this scope; some do only under -cl-std=CL3.0"

#endif
