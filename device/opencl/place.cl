// What probes need to know of the device, after clocks.cl. kclock defines KCLOCK_CYCLES and KCLOCK_STEADY as
// two of that file's functions, KCLOCK_READS_UNIT if that worked on trial, and KCLOCK_SUB_GROUPS for a GPU.

KCLOCK_INLINE ulong kclock_cycles(void) {
  return KCLOCK_CYCLES();
}

KCLOCK_INLINE ulong kclock_steady(void) {
  return KCLOCK_STEADY();
}

#if !defined(KCLOCK_READS_UNIT)
KCLOCK_INLINE uint kclock_unit(void) {
  return KCLOCK_UNKNOWN_UNIT;
}
#elif defined(KCLOCK_FROM_PTX)
KCLOCK_ASSEMBLY(uint, kclock_unit, "mov.u32 %0, %%smid;", "=r")
#elif defined(__AMDGCN__)
// Of HW_ID, the CU, array and engine, and above them XCC_ID where there is one; of HW_ID1, the WGP, array and
// engine. From gfx12 on, the engine and any chiplet come from MSG_RTN_GET_SE_AID_ID instead.
KCLOCK_INLINE uint kclock_unit(void) {
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__gfx9_4_generic__)
  return __builtin_amdgcn_s_getreg(4 | 8 << 6 | 6 << 11) | __builtin_amdgcn_s_getreg(20 | 3 << 11) << 7;
#elif defined(__GFX8__) || defined(__GFX9__)
  return __builtin_amdgcn_s_getreg(4 | 8 << 6 | 7 << 11);
#elif defined(__GFX12__)
  const uint ids = __builtin_amdgcn_s_sendmsg_rtn(0x87);
#if defined(__gfx1250__) || defined(__gfx1251__)
  const uint chiplet = ids >> 16 & 0xf;
#else
  const uint chiplet = 0;
#endif
  return (__builtin_amdgcn_s_getreg(23 | 10 << 6 | 6 << 11) & 0x4f) | (ids & 0xf) << 8 | chiplet << 12;
#else
  return __builtin_amdgcn_s_getreg(23 | 10 << 6 | 10 << 11) & 0x74f;
#endif
}
#else
#ifdef KCLOCK_FROM_CPU
// PoCL may compile for an older processor than it runs on, and then lacks the intrinsic.
KCLOCK_ASSEMBLY(ulong, kclock_rdpid, "rdpid %0", "=r")
#else
uint kclock_rdpid(void) __asm__("llvm.x86.rdpid");
#endif
// Linux keeps the core in the low 12 bits, and its node above them.
KCLOCK_INLINE uint kclock_unit(void) {
  return kclock_rdpid() & 0xfff;
}
#endif

#ifdef KCLOCK_SUB_GROUPS

#if defined(cl_intel_subgroups) || \
    ((defined(cl_khr_subgroups) || defined(__opencl_c_subgroups)) && __OPENCL_C_VERSION__ >= 200)
#define kclock_lane get_sub_group_local_id
#define kclock_sub_group get_sub_group_id
#define kclock_sub_groups get_num_sub_groups
#else
// Without the functions, a sub-group is a run of KCLOCK_SUB_GROUPS consecutive work-items.
KCLOCK_INLINE uint kclock_item(void) {
  return (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
                get_local_id(0));
}

KCLOCK_INLINE uint kclock_lane(void) {
  return kclock_item() % KCLOCK_SUB_GROUPS;
}

KCLOCK_INLINE uint kclock_sub_group(void) {
  return kclock_item() / KCLOCK_SUB_GROUPS;
}

KCLOCK_INLINE uint kclock_sub_groups(void) {
  return (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2) - 1) / KCLOCK_SUB_GROUPS + 1;
}
#endif

#endif
