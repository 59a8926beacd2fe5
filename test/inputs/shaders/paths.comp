// Zones in every kind of control flow. With a work-group of up to four lanes, each is one sub-group anywhere.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint rounds; };

uint helper(uint value) {
  KC_BEGIN("helper");
  value = value * 3 + 1;
  KC_END("helper");
  return value;
}

// Each lane returns from inside the zone, in another iteration.
uint search(uint lane) {
  KC_BEGIN("search");
  for (uint step = 0; step < 1000 * rounds; step++) {
    if (values[gl_GlobalInvocationID.x] + 100 * lane == step) return step;
  }
  KC_END("search");
  return 0;
}

void main() {
  uint lane = gl_LocalInvocationID.x;
  uint value = lane;

  KC_BEGIN("outer");
  value = helper(value);
  // Lane N runs N + 1 iterations, so the sub-group runs four.
  for (uint step = 0; step <= lane; step++) {
    KC_BEGIN("uneven");
    value = helper(value);
    KC_END("uneven");
  }
  KC_END("outer");

  // Never lane 0, and another lane each time.
  for (uint step = 0; step < rounds; step++) {
    if (lane == 1 + step % 3) {
      KC_BEGIN("lonely");
      value ^= step << 8;
      KC_END("lonely");
    }
  }

  for (uint step = 0; step < rounds; step++) {
    KC_BEGIN("leaky");
    if (lane == 0 && step == 1) break;
    if ((lane + step) % 2 == 0) continue;
    value += step;
    KC_END("leaky");
  }

  // Lanes with different selectors may take one label separately, as they do on NVIDIA.
  switch (min(lane, 1)) {
    case 0:
      value += 5;
      break;
    default:
      KC_BEGIN("case");
      if (lane == 2) break;
      value += 7;
      KC_END("case");
  }

  value += search(lane);
  KC_BEGIN("tail");
  values[gl_GlobalInvocationID.x] = value;
  if (lane < 2) return;
  values[gl_GlobalInvocationID.x] = helper(value);
  KC_END("tail");
}
