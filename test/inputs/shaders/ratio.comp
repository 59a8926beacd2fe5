// Three zones whose work is as 1 : 2 : 4. Each goes on from the value before, so none can be moved or merged.
// The work-group `slowGroup` does `slowFactor` times as much.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 8) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Push { uint steps; uint slowGroup; uint slowFactor; };

float work(float value, uint count) {
  for (uint step = 0; step < count; step++) value = sqrt(sqrt(sqrt(value + 1) + 2) + 3);
  return value;
}

void main() {
  uint count = gl_WorkGroupID.x == slowGroup ? steps * slowFactor : steps;
  float value = values[gl_GlobalInvocationID.x];
  KC_BEGIN("one");
  value = work(value, count);
  KC_END("one");
  KC_BEGIN("two");
  value = work(value, 2 * count);
  KC_END("two");
  KC_BEGIN("four");
  value = work(value, 4 * count);
  KC_END("four");
  values[gl_GlobalInvocationID.x] = value;
}
