// The ways to read a clock in OpenCL C. kclock defines KCLOCK_FROM_<SOURCE> for the one that the device took
// on trial, and puts this in front of a program. Each gives kclock_read_<scope>() for its scopes.
//
// It stands apart from <kclock/kclock.h>, which chooses by the compiler's macros and not by trial, and whose
// names a program that does not include it is free to use.

#ifndef KCLOCK_INLINE
// PoCL defines `inline` away, which leaves linked units with rival definitions. OpenCL C 1.1 has no `static`.
#if __OPENCL_C_VERSION__ >= 120
#define KCLOCK_INLINE static inline __attribute__((always_inline, unused))
#else
#define KCLOCK_INLINE __attribute__((always_inline, weak))
#endif

#define KCLOCK_ASSEMBLY(type, name, text, constraint)  \
  KCLOCK_INLINE type name(void) {                      \
    type kclock_value;                                 \
    __asm__ volatile(text : constraint(kclock_value)); \
    return kclock_value;                               \
  }

#if defined(KCLOCK_FROM_EXTENSION)

// By their mangled names, since drivers declare them only from OpenCL C 2.0 on.
ulong kclock_read_device(void) __asm__("_Z17clock_read_devicev");
ulong kclock_read_work_group(void) __asm__("_Z21clock_read_work_groupv");
ulong kclock_read_sub_group(void) __asm__("_Z20clock_read_sub_groupv");

#elif defined(KCLOCK_FROM_CPU) && defined(__aarch64__)

KCLOCK_ASSEMBLY(ulong, kclock_read_device, "mrs %0, cntvct_el0", "=r")

#elif defined(KCLOCK_FROM_CPU) && defined(__riscv)

KCLOCK_ASSEMBLY(ulong, kclock_read_device, "rdtime %0", "=r")

#elif defined(KCLOCK_FROM_CPU)

// The builtin returns `long long`, which has 128 bits in OpenCL C and makes the compiler abort.
ulong kclock_read_device(void) __asm__("llvm.readcyclecounter");

#elif defined(KCLOCK_FROM_PTX)

KCLOCK_ASSEMBLY(ulong, kclock_read_device, "mov.u64 %0, %%globaltimer;", "=l")
KCLOCK_ASSEMBLY(ulong, kclock_read_sub_group, "mov.u64 %0, %%clock64;", "=l")

#elif defined(KCLOCK_FROM_AMD) && (defined(__GFX8__) || defined(__GFX9__) || defined(__GFX10__))

ulong kclock_read_device(void) __asm__("llvm.amdgcn.s.memrealtime");
ulong kclock_read_sub_group(void) __asm__("llvm.amdgcn.s.memtime");

#elif defined(KCLOCK_FROM_AMD)

// From gfx11 on. The message is MSG_RTN_GET_REALTIME.
ulong kclock_message(uint) __asm__("llvm.amdgcn.s.sendmsg.rtn.i64");
KCLOCK_INLINE ulong kclock_read_device(void) {
  return kclock_message(0x83);
}
ulong kclock_read_sub_group(void) __asm__("llvm.readcyclecounter");

#endif
#endif
