// Zones around early returns, which spirv-opt turns into flags. "scan" and "whole" hold nearly all the work.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 8) in;
layout(binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint rounds; };

uint scan(uint value) {
  KC_BEGIN("scan");
  for (uint outer = 0; outer < rounds; outer++) {
    for (uint inner = 0; inner < rounds; inner++) {
      if (value == 1 + outer && inner == 1) {
        KC_END("scan");
        return 7;
      }
      if (value == 5 && outer == 1) return 8;
    }
  }
  for (uint step = 0; step < 3000 * rounds; step++) value = value * value + step;
  KC_END("scan");
  return value;
}

void main() {
  uint value = values[gl_GlobalInvocationID.x];
  KC_BEGIN("whole");
  for (uint step = 0; step < rounds; step++) {
    if (value == 6 + step) {
      KC_END("whole");
      return;
    }
  }
  values[gl_GlobalInvocationID.x] = scan(value);
  KC_END("whole");
}
