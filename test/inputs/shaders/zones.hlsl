#include "kclock/kclock.hlsl"

RWStructuredBuffer<uint> values : register(u0);
groupshared uint passed[4];

uint scramble(uint value) {
  KC_BEGIN("scramble");
  for (uint step = 0; step < values[0]; step++) value = value * 3 + step;
  KC_END("scramble");
  return value;
}

[numthreads(4, 1, 1)]
void main(uint3 lane : SV_GroupThreadID) {
  KC_BEGIN("all");
  passed[lane.x] = scramble(lane.x);
  GroupMemoryBarrierWithGroupSync();
  values[1 + lane.x] = passed[3 - lane.x];
  KC_END("all");
}
