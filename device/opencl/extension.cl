// cl_khr_kernel_clock, for a driver that lacks it. It follows clocks.cl. One device-wide counter serves all
// three scopes.

#ifndef cl_khr_kernel_clock
#define cl_khr_kernel_clock 1
#define __opencl_c_kernel_clock_scope_device 1
#define __opencl_c_kernel_clock_scope_work_group 1
#define __opencl_c_kernel_clock_scope_sub_group 1
#endif

#ifndef clock_read_device
// Not the intrinsic itself: a compiler aborts if a program then defines a function of the standard's name.
KCLOCK_INLINE ulong kclock_read_whole(void) {
  return kclock_read_device();
}

KCLOCK_INLINE uint2 kclock_read_hilo(void) {
  const ulong kclock_ticks = kclock_read_device();
  return (uint2)((uint)kclock_ticks, (uint)(kclock_ticks >> 32));
}

#define clock_read_device kclock_read_whole
#define clock_read_work_group kclock_read_whole
#define clock_read_sub_group kclock_read_whole
#define clock_read_hilo_device kclock_read_hilo
#define clock_read_hilo_work_group kclock_read_hilo
#define clock_read_hilo_sub_group kclock_read_hilo

// The driver would warn of `#pragma OPENCL EXTENSION cl_khr_kernel_clock`, and under -Werror fail.
#pragma clang diagnostic ignored "-Wignored-pragmas"
#endif
