// Three loops that differ only in what each turn has: nothing, two bare clock reads, or the two probes of a zone.
#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_ARB_shader_clock : require
#include "kclock/kclock.glsl"

layout(local_size_x = 64) in;
layout(binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint steps; };

void main() {
  uint value = gl_GlobalInvocationID.x;
  KC_BEGIN("nothing");
  for (uint step = 0; step < steps; step++) value = value * value + 1;
  KC_END("nothing");

  KC_BEGIN("reads");
  for (uint step = 0; step < steps; step++) value = value * value + (clock2x32ARB().x ^ clock2x32ARB().x);
  KC_END("reads");

  KC_BEGIN("probes");
  for (uint step = 0; step < steps; step++) {
    KC_BEGIN("empty");
    KC_END("empty");
    value = value * value + 1;
  }
  KC_END("probes");
  values[gl_GlobalInvocationID.x] = value;
}
