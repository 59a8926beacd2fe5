// Every way out of a loop. With a work-group of four lanes, each is one sub-group anywhere.
#version 450

layout(local_size_x = 4) in;
layout(binding = 0) buffer Values { uint values[]; };
layout(push_constant) uniform Push { uint rounds; };

// Lane N returns from both loops in row N, and the last never does.
uvec2 fromTwoLevels(uint lane) {
  uint sum = 0;
  for (uint row = 0; row < rounds; row++) {
    for (uint column = 0; column < rounds; column++) {
      sum += row + column;
      if (row == lane && column == 1) return uvec2(sum, row);
    }
  }
  return uvec2(sum, 9);
}

uint fromSwitch(uint lane) {
  for (uint step = 0; step < rounds; step++) {
    switch (lane + step) {
      case 2: return 20 + step;
      case 4: lane += 7; break;
      default: continue;
    }
  }
  return lane;
}

uint onlyByReturn(uint lane) {
  for (;;) {
    lane = lane * 3 + 1;
    if (lane > 50 * rounds) return lane;
  }
}

// Once it is in SSA form, the result is defined after the return, which so cannot leave the loop by a break.
uint beforeDefinition(uint lane) {
  uint result;
  do {
    if (lane == 1) return 5;
    result = lane * rounds;
    lane += 2;
  } while (lane < 2 * rounds);
  return result;
}

void main() {
  uint lane = gl_LocalInvocationID.x;
  uvec2 pair = fromTwoLevels(lane);
  uint value = pair.x * 16 + pair.y;
  value = value * 31 + fromSwitch(lane);
  value = value * 31 + onlyByReturn(lane);
  value = value * 31 + beforeDefinition(lane);
  for (uint step = 0; step < rounds; step++) {
    values[gl_GlobalInvocationID.x] = value += step;
    if (lane == step) return;
    if (lane == 3 && step == 1) break;
  }
}
