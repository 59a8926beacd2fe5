// NVIDIA. Each SM has a cycle counter with an origin of its own, and a block stays on one SM.

#ifndef KCLOCK_DETAIL_CLOCK_NVPTX_H
#define KCLOCK_DETAIL_CLOCK_NVPTX_H

#include "ptx-registers.h"

#define KC_CLOCK_SUB_GROUP_BITS 64
#define KC_CLOCK_WORK_GROUP_BITS 64
#define KC_CLOCK_DEVICE_BITS 64
#define KC_DETAIL_READ_SUB_GROUP() kc_detail_ptx_clock64()
#define KC_DETAIL_READ_WORK_GROUP() kc_detail_ptx_clock64()
#define KC_DETAIL_READ_DEVICE() kc_detail_ptx_globaltimer()

// Code for an earlier GPU runs on the slow Tegras too.
#if defined(__CUDA_ARCH__) && \
    (KC_DETAIL_IS_SLOW_TEGRA(__CUDA_ARCH__ / 10) || (__CUDA_ARCH__ < 530 && KC_DETAIL_MAY_MEET_SLOW_TEGRA))
#define KC_DETAIL_LACKS_GLOBALTIMER_HERTZ
#else
#define KC_DETAIL_OWN_HERTZ() KC_DETAIL_GLOBALTIMER_HERTZ
#endif

#define KC_DETAIL_UNIT_ID() kc_detail_ptx_smid()
#define KC_DETAIL_GRID_ID() kc_detail_ptx_gridid()

#endif
