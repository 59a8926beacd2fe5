// A picture of the Mandelbrot set. Tiles inside the set iterate to the limit and tiles far outside leave at
// once, so work-groups differ widely in time. `npm start` profiles it:
//
//   kclock run examples/mandelbrot.comp --groups 48,48 --arg 'u32[147456]=zeros' --arg u32=384 --arg u32=500
#version 450
#extension GL_GOOGLE_include_directive : require
#include "kclock/kclock.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) writeonly buffer Image { uint pixels[]; };

layout(push_constant) uniform View {
  uint size;
  uint maxIterations;
};

const uint samplesPerPixel = 4;

// How soon the point escapes, from 0 to 1. Points of the set give 1.
float escapeTime(vec2 c) {
  KC_BEGIN("iterate");
  vec2 z = vec2(0);
  uint iteration = 0;
  for (; iteration < maxIterations && dot(z, z) < 4; iteration++) {
    z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  }
  KC_END("iterate");
  return float(iteration) / float(maxIterations);
}

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  if (pixel.x >= size || pixel.y >= size) return;

  KC_BEGIN("sample");
  float time = 0;
  for (uint index = 0; index < samplesPerPixel; index++) {
    vec2 position = (vec2(pixel) + 0.5 * vec2(index % 2, index / 2)) / float(size);
    time += escapeTime(3 * position - vec2(2.2, 1.5)) / samplesPerPixel;
  }
  KC_END("sample");

  KC_BEGIN("shade");
  vec3 colour = time == 1 ? vec3(0) : 0.5 + 0.5 * cos(12 * sqrt(time) + vec3(3, 3.6, 4));
  pixels[pixel.y * size + pixel.x] = packUnorm4x8(vec4(colour, 1));
  KC_END("shade");
}
