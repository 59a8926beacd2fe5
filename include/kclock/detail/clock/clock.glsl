// The clocks of <kclock/kclock.h>, for Vulkan. They are macros, so that a shader gets a capability only by using
// it: the 64-bit forms need `shaderInt64`, and seconds `shaderFloat64`.

// glslang defines no macro for this extension, which only GLSL ES lacks.
#ifndef GL_ES
#extension GL_ARB_shader_clock : enable
#define KC_HAS_CLOCK_SUB_GROUP 1
#define KC_CLOCK_SUB_GROUP_BITS 32
#else
#define KC_HAS_CLOCK_SUB_GROUP 0
#define KC_CLOCK_SUB_GROUP_BITS 0
#endif

#ifdef GL_EXT_shader_realtime_clock
#extension GL_EXT_shader_realtime_clock : enable
#define KC_HAS_CLOCK_DEVICE 1
#define KC_CLOCK_DEVICE_BITS 32
#else
#define KC_HAS_CLOCK_DEVICE 0
#define KC_CLOCK_DEVICE_BITS 0
#endif

#ifdef GL_ARB_gpu_shader_int64
#extension GL_ARB_gpu_shader_int64 : enable
#endif

#define kc_u32 uint
#define kc_u64 uint64_t
#define kc_hilo uvec2

#define kc_clock_sub_group() clockARB()
#define kc_clock_hilo_sub_group() clock2x32ARB()
#define kc_clock_device() clockRealtimeEXT()
#define kc_clock_hilo_device() clockRealtime2x32EXT()

// Vulkan promises no width. Lavapipe's high word is always 0, so only the low words are compared.
#define kc_elapsed_sub_group(begin, end) uint64_t(uint(end) - uint(begin))
#define kc_elapsed_device(begin, end) uint64_t(uint(end) - uint(begin))
#define kc_elapsed_hilo_sub_group(begin, end) uvec2((end).x - (begin).x, 0u)
#define kc_elapsed_hilo_device(begin, end) uvec2((end).x - (begin).x, 0u)

// GLSL cannot attach a message to a name, so the undeclared name is the message.
#define KC_HAS_CLOCK_WORK_GROUP 0
#define KC_CLOCK_WORK_GROUP_BITS 0
#define kc_clock_work_group() kclock_Vulkan_has_no_clock_of_work_group_scope
#define kc_clock_hilo_work_group() kclock_Vulkan_has_no_clock_of_work_group_scope
#define kc_elapsed_work_group(begin, end) kclock_Vulkan_has_no_clock_of_work_group_scope
#define kc_elapsed_hilo_work_group(begin, end) kclock_Vulkan_has_no_clock_of_work_group_scope

// A shader has no session. `kclock calibrate --json` gives the two numbers, as `hertz` and `stepTicks`.
#define KC_DETAIL_UNKNOWN packDouble2x32(uvec2(0u, 0x7ff80000u))

#ifdef KC_TICKS_PER_SECOND
#define kc_wtime() dot(dvec2(kc_clock_hilo_device()), dvec2(1.0lf, 4294967296.0lf) / double(KC_TICKS_PER_SECOND))
#else
#define kc_wtime() KC_DETAIL_UNKNOWN
#endif

#if defined(KC_TICKS_PER_SECOND) && defined(KC_STEP_TICKS)
#define kc_wtick() (double(KC_STEP_TICKS) / double(KC_TICKS_PER_SECOND))
#else
#define kc_wtick() KC_DETAIL_UNKNOWN
#endif
