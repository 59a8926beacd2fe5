// Every invocation adds `factor` to one cell, after `amount` steps of work.
#version 450

layout(local_size_x = 32) in;
layout(constant_id = 0) const uint factor = 1;
layout(binding = 0) buffer Cells { uint cells[]; };
layout(push_constant) uniform Push { uint cell; uint amount; };

void main() {
  uint odd = 2 * gl_GlobalInvocationID.x + 1;
  for (uint step = 0; step < amount; step++) odd = odd * odd + 2 * step;
  atomicAdd(cells[cell], factor * (odd & 1));
}
