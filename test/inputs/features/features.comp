#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

// In a shader it is only there to be an error.
#undef KC_ZONE

layout(local_size_x = 1) in;

void meet() {
  barrier();
}

void main() {
#include "body.h"
}
