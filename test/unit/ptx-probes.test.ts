/** PTX probes in the interpreter: the same output with them and without, and times that are exactly right. */

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Gpu } from "../simulators/ptx/gpu.ts";
import { inEveryMode, lives, probedLaunch } from "../support/cuda/probed-launch.ts";
import { moduleOf, ptxFile, withProbes } from "../support/cuda/ptx.ts";

const awkward = readFileSync(ptxFile("awkward.ptx"));

describe("awkward PTX", () => {
  test("every way out is timed, and a warp lives until its last lane leaves", () => {
    expect(lives(inEveryMode(awkward, "exits", { block: 160 }))).toEqual([10, 20, 30, 50, 50]);
  });

  test("a table of branches leaves a loop by two ways", () => {
    const result = inEveryMode(awkward, "switches", { value: 4, block: 64 });
    expect(result.totals).toEqual({ "loop 20": [2, 80] });
    expect(lives(result)).toEqual([140, 40]);
  });

  test("a wait for an mbarrier is one barrier and no loop, in each of its shapes", () => {
    const { totals, kernel } = inEveryMode(awkward, "polls", { value: 450, block: 64 });
    expect(totals).toEqual({
      "barrier 30": [2, 0],
      "barrier 31": [1, 450],
      "barrier 32": [1, 900],
      "barrier 33": [1, 69],
    });
    expect(kernel.sites[1].name).toBe("mbarrier wait 1 in polls");
  });

  test("a copy's wait, and a barrier under a guard", () => {
    const { totals, kernel } = inEveryMode(awkward, "guarded", { value: 30, block: 96, sharedBytes: 384 });
    expect(totals).toEqual({ "barrier 40": [3, 3 * 500], "barrier 41": [2, 30] });
    expect(kernel.sites.map(({ name }) => name)).toEqual(["copy wait in guarded", "barrier in guarded"]);
  });

  test("calls by name, through a pointer, and under a guard", () => {
    expect(inEveryMode(awkward, "distant", { block: 64 }).totals).toEqual({
      "call 50": [2, 64],
      "call 50 > barrier 60": [2, 32],
      "call 51": [2, 64],
      "call 52": [1, 15],
      "call 52 > loop 10": [1, 15],
    });
  });

  test("a lane that is slow to leave a loop does not count its later visits again", () => {
    // Lane 3 returns in the second of three visits, and runs again only when the others have ended.
    const ptx = moduleOf(`.entry k(.param .u64 out) {
      .reg .pred %p; .reg .b32 %lane, %i, %j, %x; .reg .b64 %a;
      ld.param.u64 %a, [out]; mov.u32 %lane, %tid.x; mov.u32 %i, 0;
      outer: mov.u32 %j, 0;
      inner: ld.global.u32 %x, [%a];
      setp.eq.u32 %p, %lane, 3; setp.eq.and.u32 %p, %i, 1, %p; @%p bra leave;
      add.u32 %j, %j, 1; setp.lt.u32 %p, %j, 5; @%p bra inner;
      add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 3; @%p bra outer;
      leave: st.global.u32 [%a], 0; ret; }`);
    const { totals } = probedLaunch(ptx, "k", { machine: { costs: { "ld.global": 10, default: 0 } } });
    expect(Object.values(totals)).toEqual([
      [1, 150],
      [3, 150],
    ]);
  });

  test("a kernel that is one loop and has no ret", () => {
    expect(inEveryMode(awkward, "endless", { block: 1 }).totals).toEqual({ "loop 70": [1, 30] });
  });

  test("the probe after a barrier reads no shared memory that the launch did not give", () => {
    const ptx = moduleOf(`.extern .shared .b8 memory[];
      .entry k() { .reg .b32 %r; mov.u32 %r, memory; bar.sync 0; ret; }`);
    expect(inEveryMode(ptx, "k", { sharedBytes: 0 }).totals).toEqual({ "barrier null": [1, 0] });
  });

  test("the probe after a barrier takes no shared memory, all of which a launch may ask for", () => {
    const ptx = moduleOf(".entry k() { bar.sync 0; ret; }");
    const { code } = withProbes(ptx);
    const module = new Gpu().load(Buffer.from(code).toString());
    expect(module.staticSharedOf(module.kernel("k"))).toEqual([]);
    expect(inEveryMode(ptx, "k", { block: 64 }).totals).toEqual({ "barrier null": [2, 0] });
  });
});

describe("a record", () => {
  const sleeper = moduleOf(`.entry k(.param .u64 out, .param .u32 turns) {
    .reg .pred %p; .reg .b32 %r; ld.param.u32 %r, [turns];
    TOP: bar.sync 0; nanosleep.u32 700; sub.u32 %r, %r, 1; setp.ne.u32 %p, %r, 0; @%p bra TOP; ret; }`);
  const bare = { probes: [] };

  test("names its block, warp, SM and launch, and pairs both clocks across a wrap", () => {
    const machine = { hertz: 2e9, smId: (sm) => 3 * sm + 1 };
    const shape = { grid: [3, 2, 2], block: [5, 3, 3], value: 2, machine, options: bare };
    const { streams, blocks, gpu, gridId } = probedLaunch(sleeper, "k", shape);
    const expected = blocks.flatMap(({ id, smId, startCycle, endCycle }) =>
      [0, 1].map((warp) => {
        const [entry, exit] = [gpu.globalTimer(startCycle), gpu.globalTimer(endCycle)];
        return { group: id, warp, unit: smId, entry, exit, cycles: 2800, gridId, grid: [3, 2, 2] };
      }),
    );
    expect(streams).toMatchObject(expected);
  });

  test("is written only for every Nth block", () => {
    const { streams } = probedLaunch(sleeper, "k", { grid: [4, 2], value: 1, options: { everyGroup: 3 } });
    expect(streams.map(({ group }) => `${group}`)).toEqual(["0,0,0", "3,0,0", "2,1,0"]);
  });

  test.for([bare, { timeline: true }])("is not written while the switchboard is empty: %j", (options) => {
    const { streams, zones, dropped } = probedLaunch(sleeper, "k", {
      value: 2,
      options,
      buffer: { isEnabled: false },
    });
    expect([streams, zones, dropped]).toEqual([[], [], 0]);
  });

  test.for([7, 8, 9, 80])("finds room for 8 of %i streams, as the cursor wraps", (grid) => {
    const shape = {
      grid,
      value: 1,
      options: bare,
      machine: { sms: 1 },
      buffer: { lines: 8, start: 2 ** 32 - 3 },
    };
    expect(probedLaunch(sleeper, "k", shape).streams).toHaveLength(Math.min(grid, 8));
  });

  test("of several lines never straddles the ring's end", () => {
    const shape = { grid: 2, value: 3, machine: { sms: 1 }, buffer: { lines: 8, start: 7 } };
    expect(probedLaunch(sleeper, "k", shape).totals).toEqual({
      "loop null": [2, 4200],
      "loop null > barrier null": [6, 0],
    });
  });

  test.for([0, 2, 3, 9, 16])(
    "of a visit is either written or counted as dropped, with %i lines free",
    (free) => {
      const shape = {
        value: 100,
        block: 64,
        options: { timeline: true },
        buffer: { lines: 16, free, start: 6 },
      };
      const { zones, dropped, streams } = probedLaunch(sleeper, "k", shape);
      expect(zones.length + dropped).toBe(2 * 101);
      expect(dropped).toBeGreaterThan(0);
      expect(streams.map(({ counters }) => counters[1][0])).toEqual(Array(Math.min(free >> 1, 2)).fill(100));
    },
  );
});

describe("any control flow", () => {
  const size = 7;
  const ends = ["ret", "exit", "bra END"];
  /** Each block sleeps, and then goes to a block, leaves, or falls through, by one bit of a random number. */
  const graphs = fc.array(fc.nat(size + ends.length - 1), { minLength: size, maxLength: size });
  const [fuel, sleepOf] = [40, (block) => block + 1];
  const nextOf = (state) => (Math.imul(state, 1664525) + 1013904223) >>> 0;

  function kernelOf(targets, seed) {
    const blocks = targets.map(
      (target, block) => `B${block}: .loc 1 ${block + 1} 0
        nanosleep.u32 ${sleepOf(block)}; mad.lo.u32 %state, %state, 1664525, 1013904223; st.global.u32 [%at], %state;
        add.u32 %steps, %steps, 1; setp.lt.u32 %p, %steps, ${fuel};
        setp.lt.and.u32 %p, %state, ${target <= block ? 0xa0000000 : 0x40000000}, %p;
        @%p ${target < size ? `bra B${target}` : ends[target - size]};`,
    );
    return moduleOf(`.file 1 "k.cu"
      .entry k(.param .u64 out, .param .u32 seed) {
      .reg .pred %p; .reg .b32 %state, %steps, %lane; .reg .b64 %at;
      mov.u32 %lane, %tid.x; ld.param.u64 %at, [out]; mad.wide.u32 %at, %lane, 4, %at; mov.u32 %steps, 0;
      ld.param.u32 %state, [seed]; ${seed === "by lane" ? "mad.lo.u32 %state, %lane, 0x9e3779b9, %state;" : ""}
      ${blocks.join("\n")}
      END: ret; }`);
  }

  function pathOf(targets, seed) {
    const path = [];
    for (let [block, state] = [0, seed]; block < size; ) {
      path.push(block);
      state = nextOf(state);
      const isTaken = path.length < fuel && state < (targets[block] <= block ? 0xa0000000 : 0x40000000);
      block = isTaken ? targets[block] : block + 1;
    }
    return path;
  }

  /** The header, and the blocks from which one of its latches is reached without passing it. */
  function loopOf(targets, header) {
    const leadsTo = (from, to) => from + 1 === to || targets[from] === to;
    const all = [...targets.keys()];
    const outside = new Set(header === 0 ? [] : [0]);
    for (const from of outside) for (const to of all) if (to !== header && leadsTo(from, to)) outside.add(to);
    const members = new Set([header]);
    for (const to of members)
      for (const from of all) if (leadsTo(from, to) && !outside.has(from)) members.add(from);
    return members;
  }

  test("has its loops timed as a walk through the graph says", () => {
    let checked = 0;
    const property = fc.property(graphs, fc.nat(), (targets, value) => {
      const { totals, streams } = probedLaunch(kernelOf(targets, "same"), "k", { value, block: 2 });
      const path = pathOf(targets, value);
      const timeOf = (blocks) => blocks.reduce((sum, block) => sum + sleepOf(block), 0);
      expect(streams).toMatchObject([{ cycles: timeOf(path) }]);
      for (const [chain, measured] of Object.entries(totals)) {
        const latch = Number(/\d+$/.exec(chain)) - 1;
        const expected = [targets[latch], latch + 1]
          .filter((header) => header < size)
          .map((header) => loopOf(targets, header))
          .filter((members) => members.has(latch))
          .map((members) => {
            const entries = path.filter((block, step) => members.has(block) && !members.has(path[step - 1]));
            return [entries.length, timeOf(path.filter((block) => members.has(block)))];
          });
        expect(expected).toContainEqual(measured);
        checked++;
      }
    });
    fc.assert(property, { numRuns: 150 });
    expect(checked).toBeGreaterThan(50);
  });

  test("keeps its output when lanes part, and no loop outlasts its warp", () => {
    const property = fc.property(
      graphs,
      fc.nat(),
      fc.constantFrom("early", "never"),
      (targets, value, reconverge) => {
        const shape = { value, block: 6, machine: { reconverge }, options: { timeline: true } };
        const { streams, blocks, zones, kernel } = probedLaunch(kernelOf(targets, "by lane"), "k", shape);
        expect(streams).toMatchObject([{ cycles: blocks[0].endCycle - blocks[0].startCycle }]);
        for (const { begin, end } of zones) expect(begin <= end && end <= streams[0].cycles).toBe(true);
        expect(kernel.nodes.every(({ endsApart }) => endsApart)).toBe(true);
      },
    );
    fc.assert(property, { numRuns: 60 });
  });
});
