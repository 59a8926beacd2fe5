// For test/support/expected/waits.ts.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 128) in;
layout(binding = 0) buffer Values { float values[]; };

void work() {
  if (gl_LocalInvocationIndex >= 32) return;
  KC_BEGIN("work");
  float value = values[gl_LocalInvocationIndex];
  for (uint step = 0; step < 5000; step++) value = sqrt(value + 1);
  values[gl_LocalInvocationIndex] = value;
  KC_END("work");
}

void main() {
  work();
  KC_BEGIN("wait");
  barrier();
  KC_END("wait");
  work();
  barrier();
  KC_BEGIN("after");
  values[gl_LocalInvocationIndex] += 1;
  KC_END("after");
}
