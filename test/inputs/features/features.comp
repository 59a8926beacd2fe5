#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 1) in;

void meet() {
  barrier();
}

void main() {
#include "body.h"
}
