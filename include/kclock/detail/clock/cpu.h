// A CPU, as the host or as a device. Its one counter serves all three scopes.

#ifndef KCLOCK_DETAIL_CLOCK_CPU_H
#define KCLOCK_DETAIL_CLOCK_CPU_H

#include "cpu-counter.h"

#define KC_CLOCK_SUB_GROUP_BITS 64
#define KC_CLOCK_WORK_GROUP_BITS 64
#define KC_CLOCK_DEVICE_BITS 64
#define KC_DETAIL_READ_SUB_GROUP() kc_detail_cpu_ticks()
#define KC_DETAIL_READ_WORK_GROUP() kc_detail_cpu_ticks()
#define KC_DETAIL_READ_DEVICE() kc_detail_cpu_ticks()

#define KC_DETAIL_OWN_HERTZ() kc_detail_cpu_hertz()

#endif
