// PTX's special registers, as `kc_detail_ptx_<name>()`.
//
// They are read by assembly, which nvcc, NVRTC and every Clang take alike. A register that can change is read
// by volatile assembly: two plain reads merge into one, and LLVM's own builtins do that to %smid and %warpid.

#ifndef KCLOCK_DETAIL_CLOCK_PTX_REGISTERS_H
#define KCLOCK_DETAIL_CLOCK_PTX_REGISTERS_H

#include "../platform.h"

#if defined(KC_DETAIL_NVPTX)
#define KC_DETAIL_PTX_FUNCTION KC_DETAIL_FUNCTION
#else
#define KC_DETAIL_PTX_FUNCTION static inline __attribute__((__unused__)) KC_DETAIL_DEVICE
#endif

// NVRTC knows only the first spelling, and strict C only the second.
#ifdef __cplusplus
#define KC_DETAIL_PTX asm
#else
#define KC_DETAIL_PTX __asm__
#endif

#define KC_DETAIL_PTX_READER(bits, constraint, qualifier, name, source)              \
  KC_DETAIL_PTX_FUNCTION kc_u##bits kc_detail_ptx_##name(void) {                     \
    kc_u##bits value;                                                                \
    KC_DETAIL_PTX qualifier("mov.u" #bits " %0, %%" source ";" : constraint(value)); \
    return value;                                                                    \
  }

#define KC_DETAIL_PTX_FIXED(name) KC_DETAIL_PTX_READER(32, "=r", , name, #name)
#define KC_DETAIL_PTX_CHANGING(name) KC_DETAIL_PTX_READER(32, "=r", volatile, name, #name)
#define KC_DETAIL_PTX_VECTOR(name)                       \
  KC_DETAIL_PTX_READER(32, "=r", , name##_x, #name ".x") \
  KC_DETAIL_PTX_READER(32, "=r", , name##_y, #name ".y") \
  KC_DETAIL_PTX_READER(32, "=r", , name##_z, #name ".z") \
  KC_DETAIL_PTX_READER(32, "=r", , name##_w, #name ".w")

KC_DETAIL_PTX_VECTOR(tid)
KC_DETAIL_PTX_VECTOR(ntid)
KC_DETAIL_PTX_VECTOR(ctaid)
KC_DETAIL_PTX_VECTOR(nctaid)
KC_DETAIL_PTX_FIXED(laneid)
KC_DETAIL_PTX_FIXED(nwarpid)
KC_DETAIL_PTX_FIXED(nsmid)
KC_DETAIL_PTX_FIXED(lanemask_eq)
KC_DETAIL_PTX_FIXED(lanemask_le)
KC_DETAIL_PTX_FIXED(lanemask_lt)
KC_DETAIL_PTX_FIXED(lanemask_ge)
KC_DETAIL_PTX_FIXED(lanemask_gt)
KC_DETAIL_PTX_CHANGING(warpid)
KC_DETAIL_PTX_CHANGING(smid)
KC_DETAIL_PTX_CHANGING(clock)
KC_DETAIL_PTX_CHANGING(pm0)
KC_DETAIL_PTX_CHANGING(pm1)
KC_DETAIL_PTX_CHANGING(pm2)
KC_DETAIL_PTX_CHANGING(pm3)
KC_DETAIL_PTX_READER(64, "=l", , gridid, "gridid")
KC_DETAIL_PTX_READER(64, "=l", volatile, clock64, "clock64")
KC_DETAIL_PTX_READER(64, "=l", volatile, globaltimer, "globaltimer")

#endif
