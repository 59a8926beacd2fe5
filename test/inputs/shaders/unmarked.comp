// Two loops whose work is as 1 : 3, and no markers. With SEARCH, the second can also return, though it never does.
#version 450

layout(local_size_x = 8) in;
layout(binding = 0) buffer Values { float values[]; };
layout(push_constant) uniform Push { uint steps; };

void main() {
  float value = values[gl_GlobalInvocationID.x];
  for (uint step = 0; step < steps; step++) {
    value = sqrt(sqrt(sqrt(value + 1) + 2) + 3);
  }
  for (uint step = 0; step < 3 * steps; step++) {
    value = sqrt(sqrt(sqrt(value + 1) + 2) + 3);
#ifdef SEARCH
    if (step == 4 * steps + gl_GlobalInvocationID.x) return;
#endif
  }
  values[gl_GlobalInvocationID.x] = value;
}
