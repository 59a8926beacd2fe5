// The file for this pass's processor. Each defines:
//
//   KC_CLOCK_<SCOPE>_BITS      the counter's width, for each scope that it has
//   KC_DETAIL_READ_<SCOPE>()   a reading
//   KC_DETAIL_NO_CLOCK         the reason, if it lacks a scope
//   KC_DETAIL_OWN_HERTZ()      the device clock's rate, if device code can know that by itself
//   KC_DETAIL_UNIT_ID()        if it can tell
//   KC_DETAIL_GRID_ID()        if it can tell

#ifndef KCLOCK_DETAIL_CLOCK_PROCESSOR_H
#define KCLOCK_DETAIL_CLOCK_PROCESSOR_H

#include "../platform.h"

#if defined(KC_DETAIL_NVPTX)
#include "nvptx.h"
#elif defined(KC_DETAIL_AMDGCN)
#include "amdgcn.h"
#elif defined(KC_DETAIL_SPIR)
#include "spir.h"
#elif defined(KC_DETAIL_CPU) && defined(KC_DETAIL_OPENMP) && !defined(__clang__)
#include "gcc-offload.h"
#elif defined(KC_DETAIL_CPU)
#include "cpu.h"
#endif

#ifdef KC_DETAIL_IS_AMD
#define KC_DETAIL_IS_GCC_GPU (KC_DETAIL_IS_NVIDIA || KC_DETAIL_IS_AMD)
#else
#define KC_DETAIL_IS_GCC_GPU 0
#endif

#endif
