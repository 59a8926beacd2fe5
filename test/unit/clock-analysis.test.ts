/** How readings become times: the counter's width, its rate, and the cost of probes. */

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { unknownTotal } from "../../src/records/layout.ts";
import { kernelOf, writeTrace } from "../support/traces.ts";

const codes = (kernel) => kernel.findings.map((finding) => finding.code);
const wrap = 2 ** 32;

describe("differences follow the counter's real width", () => {
  test.for([
    ["a 20-bit counter", 20, 0xffff0, 0x00010, 32],
    ["a 32-bit counter in a 64-bit result", 32, 0xfffffff0, 0x10, 32],
    ["a carry into the high word", 64, 0xffffffff, wrap, 1],
    ["a 64-bit counter at its very end", 64, 2n ** 64n - 16n, 16n, 32],
    ["readings near 1.8e18", 64, 1800000000000000001n, 1800000000000000033n, 32],
  ])("%s", ([, bits, entry, exit, ns]) => {
    const kernel = kernelOf({ steady: { bits }, launches: [[{ entry, exit }]] });
    expect([kernel.groupNs.max, kernel.spanNs, kernel.totalNs]).toEqual([ns, ns, ns]);
  });

  test("where the counter stood never matters", () => {
    const streams = fc.array(fc.tuple(fc.nat(100_000), fc.nat(100_000)), { minLength: 1, maxLength: 12 });
    fc.assert(
      fc.property(
        fc.constantFrom(24, 32, 36, 64),
        fc.bigInt(0n, 2n ** 64n),
        streams,
        (bits, origin, lives) => {
          const from = (start) =>
            lives.map(([entry, life], index) => ({
              group: index % 3,
              entry: BigInt.asUintN(bits, start + BigInt(entry)),
              exit: BigInt.asUintN(bits, start + BigInt(entry + life)),
            }));
          // Half of the origins lie just before a wrap.
          const start = origin % 2n ? origin : -(origin % 200_000n);
          expect(kernelOf({ steady: { bits }, launches: [from(start)] })).toEqual(
            kernelOf({ steady: { bits }, launches: [from(0n)] }),
          );
        },
      ),
    );
  });

  test("anchors place readings that are almost a wrap apart", () => {
    const start = 5 * wrap + 1000;
    const streams = [
      { entry: 1000, exit: 1100 },
      { group: 1, entry: 400, exit: 500 },
    ];
    const kernel = kernelOf({
      steady: { bits: 32 },
      launches: [{ streams, anchors: [start, start + wrap - 100] }],
    });
    expect([kernel.spanNs, codes(kernel)]).toEqual([wrap - 500, []]);
  });

  describe("a launch longer than one wrap", () => {
    const oneThread = { isCpu: true, units: 1 };
    /** Each work-group is given by its entry and its exit in seconds. */
    const lasting = (seconds, lives, device) => {
      const streams = lives.map(([entry, exit], group) => ({
        group,
        entry: (entry * 1e9) % wrap,
        exit: (exit * 1e9) % wrap,
      }));
      return kernelOf({ steady: { bits: 32 }, device, launches: [{ streams, anchors: [0, seconds * 1e9] }] });
    };
    const withHostLock = Array.from({ length: 10 }, (_, second) => [second, second + 1]);

    test("is rebuilt from its records, if they account for every thread of a CPU", () => {
      const kernel = lasting(10, withHostLock, oneThread);
      expect([kernel.spanNs, kernel.groupNs.max, codes(kernel)]).toEqual([1e10, 1e9, []]);
    });

    test.for([
      ["a single work-group outlasts it", 5, [[0, 5]], oneThread],
      [
        "a pause does",
        7,
        [
          [0, 1],
          [6, 7],
        ],
        oneThread,
      ],
      ["one work-group does, beside short ones", 10, [...withHostLock, [0, 10]], { isCpu: true, units: 2 }],
      ["nothing tells how many ran at once", 10, withHostLock, {}],
    ])("has no times but its timestamps, if %s", ([, seconds, lives, device]) => {
      const kernel = lasting(seconds, lives, device);
      expect(kernel).toMatchObject({
        ...{ spanNs: null, totalNs: null, groupNs: { max: null }, dispatchNs: seconds * 1e9 },
        ...{ groups: 0, missingGroups: lives.length },
      });
      expect(codes(kernel)).toEqual(["launch-wraps"]);
    });
  });

  test("zones in a stream that outlasts their counter have no time", () => {
    const launches = [[{ exit: 5e6, cycles: 5e6 % 2 ** 20, zones: [[1, 1000]] }]];
    const kernel = kernelOf({ cycle: { bits: 20 }, zones: ["z"], launches });
    expect([kernel.groupNs.max, kernel.zones[0].totalNs, codes(kernel)]).toEqual([5e6, null, ["zone-wraps"]]);
    expect([kernel.selfNs, kernel.zones[0].count]).toEqual([null, 1]);
  });

  test.for([
    ["its visits add up to more than a word", { exit: 1e6, zones: [[9000, unknownTotal]] }],
    ["its stream outlasts the counter", { exit: 1.5e6, cycles: 1.5e6 % 2 ** 20, zones: [[2, 9e5]] }],
  ])("a zone that overlaps has no time if %s", ([, stream]) => {
    const about = { nodes: [{ site: 0, parent: -1, overlaps: true }] };
    const kernel = kernelOf({ cycle: { bits: 20 }, zones: ["z"], about, launches: [[stream]] });
    expect([kernel.zones[0].totalNs, codes(kernel)]).toEqual([null, ["zone-wraps"]]);
  });

  test("a stream whose clock ran backwards is counted, and shows no time", () => {
    const report = analyse(
      writeTrace({
        launches: [
          [
            { entry: 500, exit: 400 },
            { group: 1, entry: 500, exit: 600 },
          ],
        ],
      }),
    );
    expect([report.defects.backwards, report.kernels[0].groups, report.kernels[0].groupNs.max]).toEqual([
      1, 1, 100,
    ]);
  });
});

describe("rates", () => {
  test.for([25e6, 27e6, 99.81e6, 100e6])("one second of ticks at %d Hz is one second", (hertz) => {
    expect(kernelOf({ steady: { hertz }, launches: [[{ exit: hertz }]] }).groupNs.max).toBeCloseTo(1e9, 3);
  });

  test("with no rate, times are null and ticks stand beside them", () => {
    const kernel = kernelOf({
      steady: { hertz: null },
      zones: ["z"],
      launches: [[{ exit: 700, zones: [[1, 300]] }]],
    });
    expect(kernel).toMatchObject({
      spanNs: null,
      spanTicks: 700,
      groupNs: { max: null },
      groupTicks: { max: 700 },
      slowestGroups: [{ ns: null, ticks: 700 }],
      zones: [{ totalNs: null, totalTicks: 300 }],
    });
    expect(codes(kernel)).toEqual(["no-rate"]);
  });

  test("when the core clock changes, times follow the steady clock", () => {
    // Each stream lasts 1 ms and spends half in the zone, first at 2 GHz and then at 500 MHz.
    const streams = [2e6, 5e5].map((cycles, group) => ({
      group,
      entry: group * 1e6,
      exit: (group + 1) * 1e6,
      cycles,
      zones: [[1, cycles / 2]],
    }));
    const kernel = kernelOf({ cycle: { hertz: 2e9 }, zones: ["z"], launches: [streams] });
    expect([kernel.groupNs.min, kernel.groupNs.max, kernel.zones[0].totalNs]).toEqual([1e6, 1e6, 1e6]);
  });

  test("a steady clock with coarse steps neither rounds short work-groups nor hides a slower core", () => {
    // 300 ns each, at half the calibrated rate, under a steady clock that moves every 1,024 ns.
    const coarse = (ns) => 1024 * Math.floor(ns / 1024);
    const streams = Array.from({ length: 4000 }, (_, group) => ({
      group,
      entry: coarse(300 * group),
      exit: coarse(300 * group + 300),
      cycles: 300,
    }));
    const { groupNs } = kernelOf({ steady: { step: 1024 }, cycle: { hertz: 2e9 }, launches: [streams] });
    for (const ns of [groupNs.min, groupNs.max]) expect(ns).toBeCloseTo(300, 0);
  });

  test("a launch that fits into one steady step is timed by its cycles", () => {
    const streams = Array.from({ length: 500 }, (_, group) => ({ group, entry: 0, exit: 1024, cycles: 600 }));
    expect(
      kernelOf({ steady: { step: 1024 }, cycle: { hertz: 2e9 }, launches: [streams] }).groupNs.median,
    ).toBe(300);
  });
});

describe("the cost of probes", () => {
  const costs = (scale) => ({
    together: { insideTicks: 10 * scale, wholeTicks: 30 * scale },
    apart: { insideTicks: 10 * scale, wholeTicks: 70 * scale },
    untakenTicks: 0,
  });
  const probeCost = { scope: "sub_group", summary: costs(1), timeline: costs(2) };
  const description = {
    zones: ["loop", "loop/call", "loop/search!"],
    // A cycle is half a nanosecond.
    cycle: { hertz: 2e9 },
    launches: [
      [
        {
          exit: 5000,
          cycles: 10_000,
          zones: [
            [1, 8000],
            [100, 1600],
            [10, 2000],
          ],
        },
      ],
    ],
  };
  const rows = (kernel) =>
    [kernel, ...kernel.zoneTree].map((row) => [
      row.totalNs,
      row.probeNs,
      row.correctedTotalNs,
      row.correctedSelfNs,
    ]);

  test("comes out of each zone, and out of those around it", () => {
    const kernel = kernelOf({ ...description, probeCost });
    expect(rows(kernel)).toEqual([
      [5000, 1865, 3135, 990],
      [4000, 1855, 2145, 895],
      [800, 500, 300, 300],
      [1000, 50, 950, 950],
    ]);
    expect(kernel.zoneTree.map((zone) => zone.mostlyProbe)).toEqual([false, true, false]);
    expect(kernel.findings).toMatchObject([
      { code: "mostly-probe", message: expect.stringContaining('"call"') },
    ]);
  });

  test("is that of the mode, and never makes a time negative", () => {
    expect(rows(kernelOf({ ...description, probeCost, about: { timeline: true } })).slice(1, 3)).toEqual([
      [4000, 3100, 900, 0],
      [800, 800, 0, 0],
    ]);
  });

  test.for([undefined, { ...probeCost, scope: "device" }])(
    "is unknown unless it was measured on the same clock",
    (probeCost) => {
      const kernel = kernelOf({ ...description, probeCost });
      expect(rows(kernel)[1]).toEqual([4000, null, null, null]);
      expect([kernel.zones[0].mostlyProbe, kernel.findings]).toEqual([null, []]);
    },
  );

  test("decides which line is hottest", () => {
    const sites = [1, 2, 2].map((line, index) => ({
      name: `site ${index}`,
      kind: "loop",
      file: "a.comp",
      line,
    }));
    const about = { sites, sources: [{ file: "a.comp", text: "first\nsecond" }] };
    const linesOf = (more) =>
      kernelOf({ ...description, about, ...more }).lines.map((line) => [
        line.text,
        line.selfNs,
        line.correctedSelfNs,
      ]);
    expect(linesOf({})).toEqual([
      ["first", 2200, null],
      ["second", 1800, null],
    ]);
    expect(linesOf({ probeCost })).toEqual([
      ["second", 1800, 1250],
      ["first", 2200, 895],
    ]);
  });
});
