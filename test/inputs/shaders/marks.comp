// Marks under two zones and in a branch, and a zone whose work nothing but KC_KEEP holds on to.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 4) in;
layout(binding = 0) buffer Values {
  uint values[];
};
layout(push_constant) uniform Settings {
  uint turns;
};

struct Mixed {
  bool flag;
  mat2 matrix;
  int numbers[2];
  double wide;
};

uint churn(uint value) {
  for (uint turn = 0; turn < turns; turn++) value = value * value + turn;
  return value;
}

void tick() {
  KC_MARK("tick");
}

void main() {
  const uint value = values[gl_GlobalInvocationID.x];
  KC_BEGIN("used");
  values[gl_GlobalInvocationID.x] = churn(value);
  tick();
  KC_END("used");

  KC_BEGIN("kept");
  const uint kept = churn(value + 1);
  KC_KEEP(kept);
  KC_KEEP(Mixed(value > 1, mat2(value), int[](1, int(value)), double(value)));
  for (uint turn = 0; turn < 3; turn++) tick();
  KC_END("kept");

  KC_BEGIN("lost");
  const uint lost = churn(value + 2);
  KC_END("lost");

  if (gl_WorkGroupID.x == 0) {
    KC_MARK("first");
  }
}
