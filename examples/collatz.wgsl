// How many steps the Collatz sequence takes from each number to 1.

@group(0) @binding(0) var<storage, read_write> results: array<u32>;

fn kc_begin_walk() {}
fn kc_end_walk() {}

@compute @workgroup_size(64)
fn collatz(@builtin(global_invocation_id) id: vec3u) {
  var steps = 0u;
  kc_begin_walk();
  for (var n = id.x + 1; n != 1; steps++) {
    n = select(3 * n + 1, n / 2, n % 2 == 0);
  }
  kc_end_walk();
  results[id.x] = steps;
}
