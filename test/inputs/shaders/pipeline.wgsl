// Nested zones, zones that overlap, payloads, and lanes that part.

@group(0) @binding(0) var<storage, read_write> results: array<u32>;

fn kc_begin_copy(tile: u32) {}
fn kc_end_copy() {}
fn kc_begin_stage_1() {}
fn kc_end_stage_1() {}
fn kc_begin_stage_2(tile: i32) {}
fn kc_end_stage_2() {}
fn kc_mark_größe(lane: u32) {}

fn scramble(seed: u32, tile: u32) -> u32 {
  kc_begin_stage_2(i32(tile) + 10);
  if (seed % 2 == 1) {
    return seed * 3;
  }
  kc_end_stage_2();
  return seed + 2;
}

@compute @workgroup_size(64)
fn tiles(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  var value = id.x;
  kc_begin_copy(0);
  for (var tile = 0u; tile < 3; tile++) {
    kc_begin_stage_1();
    if (tile < 2) {
      kc_begin_copy(tile + 1);
    }
    value = scramble(value, tile);
    kc_end_copy();
    kc_end_stage_1();
  }
  if (lane == 2 || lane == 3) {
    kc_mark_größe(lane);
  }
  results[id.x] = value;
}
