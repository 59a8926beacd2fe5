// C = A × B for square matrices of `size` rows, in tiles that pass through shared memory.
#version 450

const uint tile = 16;
layout(local_size_x = tile, local_size_y = tile) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Push { uint size; };

shared float tileA[tile][tile];
shared float tileB[tile][tile];

void main() {
  uvec2 at = gl_GlobalInvocationID.xy;
  uvec2 local = gl_LocalInvocationID.xy;
  float sum = 0;
  for (uint start = 0; start < size; start += tile) {
    tileA[local.y][local.x] = a[at.y * size + start + local.x];
    tileB[local.y][local.x] = b[(start + local.y) * size + at.x];
    barrier();
    for (uint k = 0; k < tile; k++) sum += tileA[local.y][k] * tileB[k][local.x];
    barrier();
  }
  c[at.y * size + at.x] = sum;
}
