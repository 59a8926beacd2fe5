// kclock: the functions and macros of cl_khr_kernel_clock, for OpenCL C drivers that lack it. MIT licence.
//
// A feature macro is defined only for a scope that works, and the functions of any other are a compile error.

#ifndef KCLOCK_OPENCL_H
#define KCLOCK_OPENCL_H

#include "kclock.h"

#ifndef KC_DETAIL_OPENCL
#error "<kclock/opencl.h> is for OpenCL C kernels; other code includes <kclock/kclock.h>"
#endif

// A compiler's declarations prove nothing: Clang 22 has them whatever the device. A driver's macro does.
#if !defined(__OPENCL_VERSION__) || !defined(__opencl_c_kernel_clock_scope_sub_group)
#define clock_read_sub_group kc_clock_sub_group
#define clock_read_hilo_sub_group kc_clock_hilo_sub_group
#endif

#if !defined(__OPENCL_VERSION__) || !defined(__opencl_c_kernel_clock_scope_work_group)
#define clock_read_work_group kc_clock_work_group
#define clock_read_hilo_work_group kc_clock_hilo_work_group
#endif

#if !defined(__OPENCL_VERSION__) || !defined(__opencl_c_kernel_clock_scope_device)
#define clock_read_device kc_clock_device
#define clock_read_hilo_device kc_clock_hilo_device
#endif

#if KC_HAS_CLOCK_SUB_GROUP && !defined(__opencl_c_kernel_clock_scope_sub_group)
#define __opencl_c_kernel_clock_scope_sub_group 1
#endif

#if KC_HAS_CLOCK_WORK_GROUP && !defined(__opencl_c_kernel_clock_scope_work_group)
#define __opencl_c_kernel_clock_scope_work_group 1
#endif

#if KC_HAS_CLOCK_DEVICE && !defined(__opencl_c_kernel_clock_scope_device)
#define __opencl_c_kernel_clock_scope_device 1
#endif

#if (KC_HAS_CLOCK_SUB_GROUP || KC_HAS_CLOCK_WORK_GROUP || KC_HAS_CLOCK_DEVICE) && \
    !defined(cl_khr_kernel_clock)
#define cl_khr_kernel_clock 1
#endif

#endif
