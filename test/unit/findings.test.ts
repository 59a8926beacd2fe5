import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { headers } from "../../src/capture/emitters.ts";
import { formatReport } from "../../src/present/terminal/report.ts";
import { kernelOf, writeTrace } from "../support/traces.ts";

const lossesOf = (kernel) => kernel.findings.map(({ code, lostNs }) => [code, lostNs && Math.round(lostNs)]);
const codesOf = (kernel) => kernel.findings.map(({ code }) => code);
const times = (count, value) => Array(count).fill(value);
const textOf = (description) => formatReport(analyse(writeTrace(description)));

/** Each free seat takes the next work-group. */
function queued(seats, lives, gap = 0) {
  const freeAt = times(seats, 0);
  return lives.map((life, group) => {
    const seat = freeAt.indexOf(Math.min(...freeAt));
    const entry = freeAt[seat] + gap;
    freeAt[seat] = entry + life;
    return { group, entry, exit: entry + life };
  });
}

/** Each seat has a fixed run of work-groups, as on lavapipe. */
const inRuns = (...runs) =>
  runs.flatMap((lives) => queued(1, lives)).map((stream, group) => ({ ...stream, group }));

describe("a schedule", () => {
  // Four seats. The long one starts at 700 and ends at 1,600; even work takes 8 × 125, and it alone takes 900.
  const lateGiant = queued(4, [...times(31, 100), 900]);

  test("with a long work-group at its end has a tail and an imbalance", () => {
    const kernel = kernelOf({ launches: times(3, lateGiant) });
    expect(lossesOf(kernel)).toEqual([
      ["imbalance", 3 * 600],
      ["tail", 3 * 600],
    ]);
    expect(kernel.findings[1]).toMatchObject({
      share: 0.375,
      confirmed: true,
      upperBound: false,
      message: expect.stringContaining("1 of 32 work-groups takes 9.0 times the median"),
      evidence: { slots: 4, during: [0.5, 1], groupCount: 1, groups: [{ id: [31, 0, 0], ns: 900 }] },
    });
  });

  test("whose long work-group already starts first has no tail", () => {
    expect(lossesOf(kernelOf({ launches: times(3, queued(4, [1700, ...times(15, 100)])) }))).toEqual([
      ["imbalance", 3 * 900],
    ]);
  });

  test("that is dealt out in runs loses what a queue would not", () => {
    const kernel = kernelOf({ launches: times(3, inRuns(times(8, 300), times(8, 100))) });
    expect(lossesOf(kernel)).toEqual([
      ["imbalance", 3 * 800],
      ["tail", 3 * 800],
    ]);
    expect(kernel.findings[1].advice).toContain("divides the grid in advance");
  });

  test("with a mostly empty last wave loses the rest of it", () => {
    const kernel = kernelOf({ launches: times(3, queued(4, times(9, 100))) });
    expect(lossesOf(kernel)).toEqual([["waves", 3 * 75]]);
    expect(kernel.findings[0].evidence.groups).toMatchObject([{ id: [8, 0, 0] }]);
  });

  test("with too few work-groups loses the empty units", () => {
    expect(lossesOf(kernelOf({ device: { units: 8 }, launches: times(3, queued(8, [400, 400])) }))).toEqual([
      ["waves", 3 * 300],
    ]);
  });

  test("is priced for all launches, and for each size of grid", () => {
    const launches = times(100, [lateGiant, queued(4, times(8, 100))]).flat();
    expect(lossesOf(kernelOf({ launches }))).toEqual([
      ["imbalance", 60_000],
      ["tail", 60_000],
    ]);
  });

  test("of even work in full waves has no finding, whatever the gaps", () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 1, max: 9 }),
        fc.integer({ min: 1, max: 9 }),
        fc.nat(500),
        (seats, waves, gap) => {
          expect(
            kernelOf({ launches: times(3, queued(seats, times(seats * waves, 100), gap)) }).findings,
          ).toEqual([]);
        },
      ),
      { numRuns: 30 },
    );
  });

  test("whose slow work-group is another in one launch has only noise", () => {
    const unlucky = (group) => queued(4, times(32, 100).with(group, 900));
    expect(kernelOf({ launches: [31, 31, 30, 31, 31].map(unlucky) }).findings).toEqual([]);
  });

  test("of two launches is unconfirmed, and a serialised one gives an upper bound", () => {
    const description = { launches: times(2, { streams: lateGiant, serialised: true }) };
    expect(kernelOf(description).findings[0]).toMatchObject({
      lostNs: 1200,
      confirmed: false,
      upperBound: true,
    });
    expect(textOf(description)).toMatch(
      /^imbalance: kernel loses up to 37.5% of its time \(1.20 µs\), unconfirmed\n/,
    );
  });

  test("names the zone in which the slow work-groups stay", () => {
    const streams = lateGiant.map((stream) => ({
      ...stream,
      zones: [
        [1, 60],
        [1, stream.exit - stream.entry - 70],
      ],
    }));
    expect(
      kernelOf({ zones: ["load", "search"], launches: [streams] }).findings[0].evidence.sites,
    ).toMatchObject([{ name: "search" }]);
  });

  test("is priced in ticks without a rate, and not at all without a shared clock", () => {
    const launches = times(3, lateGiant);
    expect(kernelOf({ steady: { hertz: null }, launches }).findings[0]).toMatchObject({
      lostNs: null,
      lostTicks: 1800,
    });
    const alone = kernelOf({ steady: null, cycle: {}, launches });
    expect(lossesOf(alone)).toEqual([
      ["imbalance", null],
      ["no-common-timeline", null],
    ]);
    expect(alone.findings[0].evidence.groups).toMatchObject([{ id: [31, 0, 0] }]);
  });
});

describe("sub-groups", () => {
  const group = (zonesOf) => ({
    grid: [1, 1, 1],
    streams: [0, 1, 2, 3].map((subGroup) => ({ subGroup, of: 4, exit: 1000, zones: zonesOf(subGroup) })),
  });
  const sites = [{ name: "barrier in main", kind: "barrier", file: "a.cu", line: 7 }];
  const atBarrier = (waitOf, device) =>
    kernelOf({
      zones: ["b"],
      about: { sites },
      device,
      launches: times(
        3,
        group((subGroup) => [[1, waitOf(subGroup)]]),
      ),
    });
  const lateThird = (subGroup) => (subGroup === 2 ? 20 : 820);
  const [none, work] = [[0, 0], (ns) => [10, ns]];
  const pipeline = {
    zones: ["wait for room", "produce", "waitForTile", "consume"],
    launches: times(
      3,
      group((subGroup) =>
        subGroup === 0 ? [work(20), work(970), none, none] : [none, none, work(600), work(390)],
      ),
    ),
  };

  test("that wait at a barrier name it, and who arrives last", () => {
    expect(atBarrier(lateThird).findings).toMatchObject([
      {
        code: "barrier-wait",
        lostNs: 3 * 600,
        evidence: { sites, lateSubGroups: [2], waitingSubGroups: [0, 1, 3] },
      },
    ]);
  });

  test("do not wait if they arrive together, or run in turn", () => {
    expect(codesOf(atBarrier(() => 100))).toEqual([]);
    expect(codesOf(atBarrier(lateThird, { isCpu: true }))).toEqual(["cpu-barriers"]);
  });

  test("that visit the same sites are a role, and a stall names the role that is behind", () => {
    const { roles, findings } = kernelOf(pipeline);
    expect(roles).toMatchObject([
      { name: "produce", subGroups: [0], busyNs: 3 * 980, waitingNs: 3 * 20 },
      { name: "consume", subGroups: [1, 2, 3], busyNs: 9 * 400, waitingNs: 9 * 600 },
    ]);
    expect(findings).toMatchObject([{ code: "barrier-wait", lostNs: 3 * 450 }]);
    expect(findings[0].message).toBe(
      'sub-groups 1–3 ("consume") wait 60.0% of the time at "waitForTile", 60.0 ns a visit; sub-group 0 ("produce") arrives last',
    );
  });

  test("that wait for the tensor cores blame no sub-group, and hold up their producer", () => {
    const sites = [
      { name: "mbarrier wait", kind: "barrier", file: "a.cu", line: 7, caller: { file: "b.cu", line: 2 } },
      { name: "wgmma wait", kind: "barrier", file: "a.cu", line: 9, awaits: "tensor-cores" },
    ];
    const zonesOf = (subGroup) => (subGroup === 0 ? [work(700), none] : [none, work(700 + 50 * subGroup)]);
    const { findings } = kernelOf({
      zones: ["a", "b"],
      about: { sites },
      launches: times(3, group(zonesOf)),
    });
    expect(findings.map(({ message }) => message)).toEqual([
      expect.stringMatching(/^sub-groups 1–3 .* 80.0% .*\(a.cu:9\).*; that is for the tensor cores$/),
      expect.stringMatching(
        /^sub-group 0 .* 70.0% .*\(a.cu:7 from b.cu:2\).*; sub-groups 1–3 .*arrive last$/,
      ),
    ]);
  });

  test("have no waiting time where no zone is called a wait", () => {
    const { roles, findings } = kernelOf({ ...pipeline, zones: ["a", "b", "c", "d"] });
    expect([roles.map(({ waitingNs }) => waitingNs), findings]).toEqual([[null, null], []]);
  });

  test("split the zones", () => {
    const report = analyse(writeTrace(pipeline), { by: "sub-group" });
    expect(report.kernels[0].subGroups.map(({ zones }) => zones[0].totalNs)).toEqual([
      2910, 1800, 1800, 1800,
    ]);
    expect(formatReport(report)).toMatch(/consume +3 +30 +1.17 µs/);
  });
});

test("payloads split the zones, and need a timeline", () => {
  const visits = [{ end: 10, payload: 7 }, { end: 50, payload: 8 }, { end: 5 }, { end: 20, payload: 7 }];
  const reportOf = (more) =>
    analyse(
      writeTrace({
        about: { traits: headers.cuda.traits },
        zones: ["tile"],
        launches: [{ streams: [{ exit: 100, zones: [[4, 85]] }], ...more }],
      }),
      { by: "payload" },
    );
  expect(reportOf({ visits }).kernels[0].payloads).toMatchObject([
    { payload: 8, count: 1, totalNs: 50 },
    { payload: 7, count: 2, totalNs: 30, maxNs: 20 },
  ]);
  expect(formatReport(reportOf({}))).toContain("--timeline");
});

describe("ranks", () => {
  // Each has its own host, clock origin and rate.
  const job = (...spansByRank) =>
    spansByRank.map((spans, rank) =>
      writeTrace({
        program: { rank, host: `node${rank}` },
        steady: { hertz: 1e9 * (rank + 1) },
        launches: spans.map((span) => [{ entry: 1e12 * rank, exit: 1e12 * rank + span * (rank + 1) }]),
      }),
    );
  const planted = job(times(3, 1000), times(3, 1000), times(3, 3000), times(3, 1000));

  test("name the slow one", () => {
    const { kernels } = analyse(planted);
    expect(kernels).toHaveLength(1);
    expect(lossesOf(kernels[0])).toEqual([["rank-imbalance", 4500]]);
    expect(kernels[0].findings[0]).toMatchObject({
      evidence: { rank: 2, ratio: 2 },
      message: expect.stringContaining("rank 2 on node2"),
    });
  });

  test("split a kernel", () => {
    expect(
      analyse(planted, { by: "rank" }).kernels.map((kernel) => [kernel.rank, ...codesOf(kernel)]),
    ).toEqual([[2, "rank-imbalance"], [0], [1], [3]]);
  });

  test("are even though one was interrupted", () => {
    expect(analyse(job(times(3, 1000), [1000, 9000, 1000])).kernels[0].findings).toEqual([]);
  });
});

describe("a number is doubted", () => {
  test("if probes slow the kernel", () => {
    const pairs = (ns) =>
      times(3, [
        { plain: true, anchors: [0, 100], streams: [] },
        { anchors: [0, ns], streams: [{ exit: ns }] },
      ]).flat();
    expect([105, 200].map((ns) => codesOf(kernelOf({ launches: pairs(ns) })))).toEqual([[], ["perturbed"]]);
  });

  test("if its zone lasts no longer than an empty one", () => {
    const visit = { insideTicks: 30, wholeTicks: 60 };
    const summary = { together: visit, apart: visit, untakenTicks: 0 };
    const { findings } = kernelOf({
      zones: ["hoisted", "full"],
      probeCost: { scope: "sub_group", summary, timeline: summary },
      launches: [
        [
          {
            exit: 9000,
            zones: [
              [10, 320],
              [10, 8000],
            ],
          },
        ],
      ],
    });
    expect(findings[0]).toMatchObject({ code: "empty-zone", evidence: { sites: [{ name: "hoisted" }] } });
  });
});

test("a kernel whose zones were found as it ran is one kernel", () => {
  const part = (zones) =>
    writeTrace({
      zones,
      about: { traits: headers.cuda.traits },
      launches: [[{ exit: 100, zones: zones.map(() => [1, 40]) }]],
    });
  expect(analyse([part(["a"]), part(["a", "b"]), part(["a"])]).kernels).toMatchObject([
    {
      launches: 3,
      zoneTree: [
        { name: "a", totalNs: 120 },
        { name: "b", totalNs: 40 },
      ],
    },
  ]);
});

test("cycles that are counted in larger units keep their length", () => {
  const launches = [{ cycleShift: 4, streams: [{ exit: 2 ** 34, cycles: 2 ** 30, zones: [[1, 2 ** 29]] }] }];
  expect(kernelOf({ zones: ["z"], launches })).toMatchObject({ zones: [{ totalNs: 2 ** 33 }], findings: [] });
});

describe("the terminal report", () => {
  test("says what is missing", () => {
    expect(textOf({ launches: [] })).toContain("no launch was recorded");
    expect(textOf({ launches: [[{ exit: 10 }]] })).toContain("none: mark some with KC_BEGIN");
  });

  test("advises only what the kernel can do", () => {
    const launches = [[{ exit: 10 }]];
    expect(textOf({ launches })).toContain("or try --probes all");
    expect(textOf({ launches, about: { given: ["--probes all"] } })).not.toContain("--probes");
    expect(textOf({ launches, about: { traits: headers.cuda.traits } })).not.toContain("--probes");
    const [note] = analyse(writeTrace({ launches }), { by: "payload" }).kernels[0].findings;
    expect(note).toMatchObject({ code: "no-payloads", advice: expect.stringContaining("--timeline") });
  });

  test("shows what probes did to the machine code", () => {
    const usage = (registers) => ({ registers, spillBytes: 0, instructions: 76 });
    expect(
      textOf({ about: { footprint: { before: usage(27), after: usage(31) } }, launches: [[{ exit: 10 }]] }),
    ).toContain("registers 27 → 31");
  });

  test.for(["sub-group", "rank"])("by %s keeps names as text", (by) => {
    const name = "\x1b[2J\u202e";
    const streams = [0, 1].map((subGroup) => ({
      subGroup,
      exit: 1000,
      zones: [
        [subGroup, 900 * subGroup],
        [1 - subGroup, 900 * (1 - subGroup)],
      ],
    }));
    const traces = [0, 1].map((rank) =>
      writeTrace({
        name,
        program: { rank, host: name },
        zones: [`wait ${name}`, name],
        launches: times(1 + rank, streams),
      }),
    );
    const text = formatReport(analyse(traces, { by }));
    expect(text).toMatch(/barrier-wait: \\u001b\[2J\\u202e/);
    expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  });
});
