/** The interpreter's clocks, scheduling and faults, on PTX written for the purpose. */

import { expect, test } from "vitest";
import { Gpu } from "../simulators/ptx/gpu.ts";

/** Runs `body`, which starts on line 6, with `%out` pointing at eight 64-bit words. */
function run(body, { settings = {}, before = "", ...shape } = {}) {
  const gpu = new Gpu(settings);
  const module = gpu.load(`.version 8.0
    .target sm_90 ${before}
    .entry k(.param .u64 out) {
    .reg .b32 %r<4>, %t; .reg .b64 %d<4>, %out; .reg .pred %p;
    ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;
    ${body} }`);
  const out = gpu.allocate(64);
  const launch = gpu.launch(module, "k", { ...shape, args: [out] });
  return { ...launch, words: [...gpu.read(BigUint64Array, out, 8)] };
}

test("the clocks follow the cost table, the rate and the timer's step", () => {
  const body = `add.u32 %t, %t, 1; ld.global.u32 %t, [%out]; nanosleep.u32 100;
    st.global.v2.u64 [%out], {%clock64, %globaltimer};`;
  const settings = {
    costs: { add: 3, "ld.global": 400 },
    hertz: 2e9,
    timerStepNs: 32,
    clockOrigin: () => 5n,
  };
  expect(run(body, { settings }).words.slice(0, 2)).toEqual([1608n, 1_800_000_000_000_000_800n]);
  const { startCycle, endCycle } = run(body, { settings: { costs: { default: 1 } } });
  expect(endCycle - startCycle).toBe(106);
});

test("a block starts where and when another ends", () => {
  const settings = { sms: 2, blocksPerSm: 1, smId: (sm) => sm * 3, launchGapCycles: 0 };
  const { blocks } = run("mad.lo.u32 %r0, %ctaid.x, -10, 50; nanosleep.u32 %r0;", { settings, grid: 4 });
  const lives = blocks.map(({ smId, startCycle, endCycle }) => `${smId}: ${startCycle}-${endCycle}`);
  expect(lives).toEqual(["0: 0-50", "3: 0-40", "3: 40-70", "0: 50-70"]);
});

test("lanes meet again although their branch lies behind the end, unless told not to", () => {
  const body = `and.b32 %r0, %t, 1; list: .branchtargets join, far; brx.idx %r0, list;
    join: activemask.b32 %r1; red.global.max.u32 [%out], %r1; ret;
    far: bra join;`;
  expect(run(body, { block: 4 }).words[0]).toBe(0b1111n);
  expect(run(body, { block: 4, settings: { reconverge: "never" } }).words[0]).toBe(0b1010n);
});

test("a function takes registers and parameters, and may end its thread", () => {
  const before = `.func (.reg .b32 %sum) f(.reg .b32 %a, .param .b32 b) { .reg .pred %q; setp.eq.u32 %q, %a, 0;
    @%q exit; ld.param.u32 %sum, [b]; add.u32 %sum, %sum, %a; }`;
  const body = `{ .param .b32 b; st.param.b32 [b], 10; call (%r0), f, (%t, b); } bar.sync 0;
    elect.sync %r1|%p, -1; @%p st.global.v2.u32 [%out], {%r0, %r1};`;
  expect(run(body, { before, block: 3 }).words[0]).toBe(0x1_0000_000bn);
});

test("a bulk copy ends an mbarrier's phase, after several tries", () => {
  const body = `.shared .align 16 .b8 tile[16]; .shared .b64 full; st.global.u64 [%out+8], 9;
    mbarrier.init.shared.b64 [full], 1; mbarrier.arrive.expect_tx.shared.b64 _, [full], 16; mov.u64 %d0, 0;
    cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%out], 16, [full];
    again: add.u64 %d0, %d0, 1; mbarrier.try_wait.parity.shared::cta.b64 %p, [full], 0; @!%p bra again;
    ld.shared.u64 %d1, [tile+8]; st.global.v2.u64 [%out+16], {%d0, %d1};`;
  const { words, startCycle, endCycle } = run(body);
  expect([words[2], words[3], endCycle - startCycle]).toEqual([3n, 9n, 500]);
});

test.for([
  ["st.global.u32 [%out+64], 1;", "out of bounds: 4 bytes at 0x7f0000000040, at offset 64"],
  ["st.global.v4.u32 [%out+8], {1, 2, 3, 4};", "misaligned: 16 bytes"],
  [".shared .b32 a[2], b[2]; ld.shared.u32 %r0, [a+8];", "at offset 8 of a, which has 8"],
  [".local .b32 a; ld.local.u32 %r0, [a+4];", "outside the stack"],
  [".shared .b32 a; mov.u64 %d0, a; ld.u32 %r0, [%d0];", "out of bounds"],
  ["ld.const.u32 %r0, [%out];", "out of bounds"],
  [
    "add.u32 %r0, %r1, 1; st.global.u32 [%out], %r0;",
    "the value of lane 0 comes from a register that was never",
  ],
  ["shfl.sync.idx.b32 %r0, %t, 31, 31, -1; st.u32 [%out], %r0;", "never written"],
  ["@%p ret;", "the guard of lane 0"],
  ["bar.warp.sync 1;", "lane 1 is not in its own mask 0x1"],
  ["setp.eq.u32 %p, %t, 0; @%p bra.uni end; end:", "diverge"],
  ["setp.eq.u32 %p, %t, 0; @%p bar.sync 0; bar.warp.sync -1;", "deadlock"],
  ["again: bra again;", "instructionLimit"],
  ["wgmma.fence.sync.aligned;", "does not know wgmma.fence"],
  ["add.odd.u32 %t, %t, 1;", "does not know add.odd.u32"],
  ["mov.u32 %t, %r4;", "%r4 is not declared"],
  ["mov.u32 %t %t;", 'expected ","'],
  ["trap;", "trapped"],
])("%s is a fault", ([body, message]) => {
  const attempt = () => run(body, { block: 2, settings: { instructionLimit: 1000 } });
  expect(attempt).toThrow(message);
  expect(attempt).toThrow(`PTX line 6: ${body}`);
});
