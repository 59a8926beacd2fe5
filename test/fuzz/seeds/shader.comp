#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Values {
  uint values[];
} buffers[2];
layout(push_constant) uniform Settings {
  uint turns[2];
  mat2 matrix;
};
shared uint tile[4];

uint find(uint value) {
  for (; value < turns[0]; value++) {
    KC_MARK("turn");
    if (value == tile[0]) return value;
  }
  return 0;
}

void main() {
  KC_BEGIN("all");
  switch (find(turns[1])) {
    case 1:
      return;
    default:
      barrier();
  }
  KC_KEEP(uvec2[](uvec2(tile[1]), clock2x32ARB()));
  buffers[1].values[0] = 1;
  KC_END("all");
}
