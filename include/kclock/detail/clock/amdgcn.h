// AMD. The counters change with the generation, and the generic builtins do not follow: Clang 15's cycle
// builtin has 20 bits on gfx10.3, and the steady one is a constant 0 on gfx7.

#ifndef KCLOCK_DETAIL_CLOCK_AMDGCN_H
#define KCLOCK_DETAIL_CLOCK_AMDGCN_H

#include "../platform.h"

#define KC_DETAIL_HARDWARE_REGISTER(id) ((kc_u32)__builtin_amdgcn_s_getreg((id) | 31 << 11))

#if defined(__GFX7__)

#define KC_CLOCK_SUB_GROUP_BITS 64
#define KC_CLOCK_WORK_GROUP_BITS 64
#define KC_DETAIL_READ_SUB_GROUP() __builtin_amdgcn_s_memtime()
#define KC_DETAIL_READ_WORK_GROUP() __builtin_amdgcn_s_memtime()
#define KC_DETAIL_NO_CLOCK "gfx7 has no clock of device scope; test KC_HAS_CLOCK_DEVICE"

#elif defined(__GFX8__) || defined(__GFX9__) || defined(__GFX10__)

#define KC_CLOCK_SUB_GROUP_BITS 64
#define KC_CLOCK_WORK_GROUP_BITS 64
#define KC_CLOCK_DEVICE_BITS 64
#define KC_DETAIL_READ_SUB_GROUP() __builtin_amdgcn_s_memtime()
#define KC_DETAIL_READ_WORK_GROUP() __builtin_amdgcn_s_memtime()
#define KC_DETAIL_READ_DEVICE() __builtin_amdgcn_s_memrealtime()

#elif defined(__GFX11__) || defined(__GFX12__)

#if defined(__GFX11__)
#define KC_CLOCK_SUB_GROUP_BITS 20
#elif defined(__gfx1250__) || defined(__gfx1251__)
#define KC_DETAIL_GFX12_5
#define KC_CLOCK_SUB_GROUP_BITS 64
#else
// AMD's documents give both 60 and 64. Differences modulo the smaller are right in either case.
#define KC_CLOCK_SUB_GROUP_BITS 60
#endif

// `__builtin_readcyclecounter` with a type that OpenCL C can hold.
KC_DETAIL_IMPORTED kc_u64 kc_detail_shader_cycles(void) __asm__("llvm.readcyclecounter");

KC_DETAIL_FUNCTION kc_u64 kc_detail_realtime(void) {
#if __has_builtin(__builtin_amdgcn_s_sendmsg_rtnl)
  enum { msg_rtn_get_realtime = 0x83 };
  return __builtin_amdgcn_s_sendmsg_rtnl(msg_rtn_get_realtime);
#else
  // The compiler adds no wait for assembly, and without one the result is used before it arrives.
  kc_u64 ticks;
  __asm__ volatile("s_sendmsg_rtn_b64 %0, sendmsg(MSG_RTN_GET_REALTIME)\n\ts_waitcnt lgkmcnt(0)"
                   : "=s"(ticks));
  return ticks;
#endif
}

// SHADER_CYCLES "is not synchronized across different SIMDs" (RDNA3 ISA), and a work-group spans several.
#define KC_CLOCK_WORK_GROUP_BITS 64
#define KC_CLOCK_DEVICE_BITS 64
#define KC_DETAIL_READ_SUB_GROUP() kc_detail_shader_cycles()
#define KC_DETAIL_READ_WORK_GROUP() kc_detail_realtime()
#define KC_DETAIL_READ_DEVICE() kc_detail_realtime()

#else

#define KC_DETAIL_NO_CLOCK "the clock depends on the AMD generation: name one of gfx7 to gfx12 with -mcpu"

#endif

KC_DETAIL_FUNCTION kc_u32 kc_detail_bits(kc_u32 word, int high, int low) {
  return word >> low & ((2u << (high - low)) - 1);
}

#ifdef KC_CLOCK_SUB_GROUP_BITS

// From the top: chiplet (XCC), shader engine, shader array, and CU. From gfx10 on, the last is the WGP: the
// pair of CUs over which a work-group may spread.
KC_DETAIL_FUNCTION kc_u32 kc_detail_unit(kc_u32 chiplet, kc_u32 engine, kc_u32 array, kc_u32 unit) {
  return chiplet << 9 | engine << 5 | array << 4 | unit;
}

KC_DETAIL_FUNCTION kc_u32 kc_detail_unit_id(void) {
#if defined(__GFX7__) || defined(__GFX8__) || defined(__GFX9__)
  const kc_u32 hw_id = KC_DETAIL_HARDWARE_REGISTER(4);
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || \
    defined(__gfx9_4_generic__)
  const kc_u32 chiplet = kc_detail_bits(KC_DETAIL_HARDWARE_REGISTER(20), 3, 0);
#else
  const kc_u32 chiplet = 0;
#endif
#if defined(__gfx908__) || defined(__gfx90a__)
  const kc_u32 engine = kc_detail_bits(hw_id, 15, 13);
#else
  const kc_u32 engine = kc_detail_bits(hw_id, 14, 13);
#endif
  return kc_detail_unit(chiplet, engine, kc_detail_bits(hw_id, 12, 12), kc_detail_bits(hw_id, 11, 8));
#else
  const kc_u32 hw_id1 = KC_DETAIL_HARDWARE_REGISTER(23);
#if defined(__GFX12__)
  // HW_ID1 no longer has the engine. Only gfx12.5 has chiplets.
  enum { msg_rtn_get_se_aid_id = 0x87 };
  const kc_u32 ids = __builtin_amdgcn_s_sendmsg_rtn(msg_rtn_get_se_aid_id);
#ifdef KC_DETAIL_GFX12_5
  const kc_u32 chiplet = kc_detail_bits(ids, 19, 16), engine = kc_detail_bits(ids, 3, 0);
#else
  const kc_u32 chiplet = 0, engine = kc_detail_bits(ids, 3, 0);
#endif
#elif defined(__GFX10__)
  const kc_u32 chiplet = 0, engine = kc_detail_bits(hw_id1, 19, 18);
#else
  const kc_u32 chiplet = 0, engine = kc_detail_bits(hw_id1, 20, 18);
#endif
  return kc_detail_unit(chiplet, engine, kc_detail_bits(hw_id1, 16, 16), kc_detail_bits(hw_id1, 13, 10));
#endif
}

#define KC_DETAIL_UNIT_ID() kc_detail_unit_id()

#endif

KC_DETAIL_IMPORTED kc_u64 kc_detail_dispatch_id(void) __asm__("llvm.amdgcn.dispatch.id");
#define KC_DETAIL_GRID_ID() kc_detail_dispatch_id()

#endif
