// A CPU under GCC with OpenMP, where the same code may also be for a GPU.
//
// GCC reads a file once, and hands its intermediate code to a compiler for each device, so no macro tells the
// processor. `__builtin_acc_on_device` does: each of those compilers folds it to its own constant. Dead
// assembly is dropped only with optimisation, so without it there is only the host's, and a GPU's compiler
// refuses that.

#ifndef KCLOCK_DETAIL_CLOCK_GCC_OFFLOAD_H
#define KCLOCK_DETAIL_CLOCK_GCC_OFFLOAD_H

#include "cpu.h"

#if defined(__OPTIMIZE__) && defined(__x86_64__)

#define KC_DETAIL_IS_NVIDIA __builtin_acc_on_device(5)  // acc_device_nvidia
#define KC_DETAIL_IS_AMD __builtin_acc_on_device(8)     // acc_device_radeon

// `kc_unit_id` stays the CPU's, which a GPU's compiler refuses: AMD's differs by generation, and that is
// unknown here. From gfx11 on AMD's two instructions are gone, and the assembler says so.
#define KC_DETAIL_OFFLOAD_READER(name, ptx_register, gcn_instruction)                 \
  KC_DETAIL_FUNCTION kc_u64 kc_detail_offload_##name(void) {                          \
    kc_u64 ticks;                                                                     \
    if (KC_DETAIL_IS_NVIDIA) {                                                        \
      __asm__ volatile("mov.u64 %0, %%" ptx_register ";" : "=r"(ticks));              \
    } else if (KC_DETAIL_IS_AMD) {                                                    \
      __asm__ volatile(gcn_instruction " %0\n\ts_waitcnt lgkmcnt(0)" : "=Sg"(ticks)); \
    } else {                                                                          \
      ticks = kc_detail_cpu_ticks();                                                  \
    }                                                                                 \
    return ticks;                                                                     \
  }

KC_DETAIL_OFFLOAD_READER(cycles, "clock64", "s_memtime")
KC_DETAIL_OFFLOAD_READER(steady, "globaltimer", "s_memrealtime")

#undef KC_DETAIL_READ_SUB_GROUP
#undef KC_DETAIL_READ_WORK_GROUP
#undef KC_DETAIL_READ_DEVICE
#undef KC_DETAIL_OWN_HERTZ
#define KC_DETAIL_READ_SUB_GROUP() kc_detail_offload_cycles()
#define KC_DETAIL_READ_WORK_GROUP() kc_detail_offload_cycles()
#define KC_DETAIL_READ_DEVICE() kc_detail_offload_steady()
#define KC_DETAIL_OWN_HERTZ() (KC_DETAIL_IS_NVIDIA ? KC_DETAIL_GLOBALTIMER_HERTZ : 0)

#endif

#endif
