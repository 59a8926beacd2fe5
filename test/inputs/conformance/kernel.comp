#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = LANES) in;

#define HELPER
#define spend() KC_KEEP(kc_clock_hilo_sub_group().x)
#include "cases.h"

void main() {
  run(0, int(gl_LocalInvocationID.x), int(gl_WorkGroupID.x));
}
