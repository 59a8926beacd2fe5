// The energy of each particle against all particles before it. The last particles have most to do, so work-groups
// differ, unless BALANCED is defined. docs/guide.md goes from one version to the other:
//
//   kclock run examples/pairs.comp --groups 32 --arg 'f32[8192]=random' --arg 'f32[2048]=zeros' --repeat 9
#version 450

layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Particles { vec4 particles[]; };  // A position and a charge.
layout(binding = 1) writeonly buffer Energies { float energies[]; };

void sumEnergy(uint index) {
  vec4 own = particles[index];
  float potential = 0;
  for (uint other = 0; other < index; other++) {
    potential += particles[other].w / (distance(particles[other].xyz, own.xyz) + 0.01);
  }
  energies[index] = own.w * potential;
}

// Each invocation takes two particles.
void main() {
  uint invocation = gl_GlobalInvocationID.x;
#ifdef BALANCED
  // One from each end, so that all have the same number of pairs.
  sumEnergy(invocation);
  sumEnergy(2 * gl_NumWorkGroups.x * gl_WorkGroupSize.x - 1 - invocation);
#else
  sumEnergy(2 * invocation);
  sumEnergy(2 * invocation + 1);
#endif
}
