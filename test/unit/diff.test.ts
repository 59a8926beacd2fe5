import { copyFileSync, readFileSync, utimesSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { diff } from "../../src/analysis/diff/diff.ts";
import { estimate } from "../../src/analysis/diff/estimate.ts";
import { formatDiff } from "../../src/present/terminal/diff.ts";
import { kclock, refusal, scratchFile } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

/** A launch for each time, a quarter of which is in each zone. */
function traceOf(times, { zones = [], gridOf = () => [1, 1, 1], ...more } = {}) {
  const launches = times.map((exit, index) => ({
    grid: gridOf(index),
    streams: [{ exit, zones: zones.map(() => [2, exit / 4]) }],
  }));
  return writeTrace({ zones, launches, ...more });
}

const base = [1000, 1020, 980, 1040, 960];
const times = (factor) => base.map((time) => Math.round(time * factor));
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

const repeated = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const verdictOf = ({ interval: [low, high] }) => (low > 0 ? "slower" : high < 0 ? "faster" : "none");

describe("the interval", () => {
  const intervalOf = (before, after) =>
    estimate(
      [before, after].map((means) => means.map((mean) => [[mean, mean]])),
      [1],
    ).interval;
  const around = (ratio, factor) =>
    [ratio / factor - 1, ratio * factor - 1].map((end) => expect.closeTo(end, 9));

  test("of one pair allows 30% between runs, however well the launches agree", () => {
    expect(intervalOf([100], [200])).toEqual(around(2, 1.3));
  });

  test("of several recordings is Student's, on a logarithmic scale", () => {
    const runs = (mean) => [mean / 1.1, mean, mean * 1.1];
    // The deviation is ln 1.1, t has 4 degrees of freedom, and the choice of estimates adds 15%.
    expect(intervalOf(runs(100), runs(200))).toEqual(around(2, 1.1 ** (1.15 * 2.776 * Math.sqrt(2 / 3))));
  });

  test("does not vanish where recordings agree by chance", () => {
    expect(intervalOf([100, 100, 100], [101, 101, 101])[0]).toBeLessThan(0);
  });

  /** How often each verdict comes. One launch in a hundred is preempted, for up to forty times its length. */
  function verdictsOf(sides, factor, runNoise) {
    let seed = 1;
    const random = () => {
      seed = (seed * 48271) % 2147483647;
      return seed / 2147483647;
    };
    const noise = (deviation) => 1 + deviation * 2 * (random() + random() + random() - 1.5);
    const run = (mean) => [
      repeated(100, () => mean * noise(0.05) * (random() < 0.01 ? 1 + 40 * random() ** 3 : 1)),
    ];
    const side = (count, mean) => repeated(count, () => run(mean * noise(runNoise)));
    const verdicts = repeated(400, () =>
      verdictOf(estimate([side(sides[0], 1), side(sides[1], factor)], [1])),
    );
    return (wanted) => verdicts.filter((verdict) => verdict === wanted).length / verdicts.length;
  }

  test("gives at most one in 20 identical pairs a verdict, and finds a doubling", () => {
    expect(verdictsOf([1, 1], 1, 0.08)("none")).toBeGreaterThanOrEqual(0.95);
    expect(verdictsOf([1, 1], 2, 0.08)("slower")).toBeGreaterThanOrEqual(0.95);
  });

  test("finds a rise of 10% in 18 of 20, with three recordings a side", () => {
    expect(verdictsOf([3, 3], 1.1, 0.02)("slower")).toBeGreaterThanOrEqual(0.9);
  });

  // 400 trials of a true 95% stay above 92%, by three standard errors.
  test.for([
    [1, 2],
    [1, 5],
    [2, 2],
    [3, 3],
    [6, 2],
  ])("keeps its confidence with %i recordings against %i", (sides) => {
    for (const runNoise of [0.02, 0.08]) expect(verdictsOf(sides, 1, runNoise)("none")).toBeGreaterThan(0.92);
  });
});

describe("a rise that only some launches cause", () => {
  const spiky = (isSlow, time, count = 60) =>
    traceOf(
      repeated(count, (launch) => (isSlow(launch) ? time : 1000 + (launch % 7))),
      { zones: ["z"] },
    );

  test.for([6, 20, 30])("fails if every %ith launch makes the mean 3.5 times as long", (every) => {
    const isSlow = (launch) => launch % every === every - 1;
    const [kernel] = diff(spiky(isSlow, 1000), spiky(isSlow, 1000 + 2500 * every), { failAbove: 20 }).kernels;
    expect(kernel).toMatchObject({ change: expect.closeTo(2.5, 1), failed: true });
    expect(verdictOf(kernel.zones[0])).toBe("slower");
  });

  test("fails for a single launch that is the slowest on both sides, or in every recording", () => {
    const trace = (time) => spiky((launch) => launch === 7, time);
    const three = (time) => repeated(3, () => trace(time));
    expect(diff(trace(50_000), trace(500_000), { failAbove: 20 }).passed).toBe(false);
    expect(diff(three(1000), three(20_000), { failAbove: 20 }).passed).toBe(false);
  });

  test("is shown, though one pair cannot prove it", () => {
    const [before, after] = [1000, 11_000].map((time) => spiky((launch) => launch % 20 === 0, time));
    const result = diff(before, after, { failAbove: 20 });
    expect([result.kernels[0].change, codesOf(result)]).toEqual([expect.closeTo(0.5, 2), ["inconclusive"]]);
  });

  test("fails if all but a long warm-up doubled, and the mean rose by more than the limit", () => {
    const trace = (time) => traceOf(repeated(20, (launch) => time + (launch === 0 ? 50_000 : 0)));
    const passes = (time, failAbove) => diff(trace(1000), trace(time), { failAbove }).passed;
    expect([passes(2000, 20), passes(2000, 30), passes(1200, 5)]).toEqual([false, true, true]);
  });

  test("fails if other launches are the slow ones in each recording", () => {
    const three = (time) => repeated(3, (run) => spiky((launch) => launch % 10 === run, time));
    expect(diff(three(1000), three(4000), { failAbove: 20 }).kernels[0]).toMatchObject({
      change: expect.closeTo(0.3, 2),
      failed: true,
    });
  });

  test("and slow launches that both sides have are part of the mean, and hide no change", () => {
    const trace = (factor) => traceOf(repeated(60, (launch) => factor * (launch % 20 ? 1000 : 21_000)));
    expect(diff(trace(1), trace(1.5), { failAbove: 20 }).kernels).toMatchObject([
      { beforeNs: 2000, afterNs: 3000, failed: true },
    ]);
  });
});

describe("on a CPU device, a slow launch now and then", () => {
  /** Eight sub-groups run in turn, and `delayOf` says how much longer each takes in those launches. */
  function cpuTrace(delayOf, every = 6) {
    const launches = repeated(60, (launch) => {
      let now = 0;
      const streams = repeated(8, (subGroup) => {
        const entry = now;
        const life = 1000 + (launch % every === 5 ? delayOf(subGroup, (launch - 5) / every) : 0);
        now += life;
        return { subGroup, of: 8, entry, exit: now, zones: [[1, life]] };
      });
      return { grid: [1, 1, 1], streams };
    });
    return writeTrace({ launches, zones: ["z"], device: { isCpu: true } });
  }
  const anyOne = (subGroup, turn) => (subGroup === turn % 8 ? 120_000 : 0);

  test.for([
    ["slower", "all its sub-groups are slow", () => 15_000],
    ["slower", "the same sub-group is slow each time", (subGroup) => (subGroup === 2 ? 120_000 : 0)],
    [
      "slower",
      "the same few are slow, though another is the slowest each time",
      (subGroup, turn) => (subGroup < 3 ? 39_990 + 10 * ((subGroup + turn) % 3) : 0),
    ],
    ["none", "its thread loses the core in some sub-group", anyOne],
  ])("gives the verdict %s if %s", ([verdict, , delayOf]) => {
    const [kernel] = diff(
      cpuTrace(() => 0),
      cpuTrace(delayOf),
    ).kernels;
    expect([kernel, ...kernel.zones].map(verdictOf)).toEqual([verdict, verdict]);
    expect(kernel.afterTotalNs / kernel.beforeTotalNs).toBe(3.5);
  });

  test("counts in full, however rare, if all its sub-groups are slow", () => {
    const [kernel] = diff(
      cpuTrace(() => 0),
      cpuTrace(() => 15_000, 30),
    ).kernels;
    expect([kernel.change, verdictOf(kernel)]).toEqual([0.5, "slower"]);
  });

  test("counts if each recording has the same slow sub-group in it", () => {
    const three = (delayOf) => repeated(3, () => cpuTrace(delayOf));
    expect(
      diff(
        three(() => 0),
        three(anyOne),
      ).kernels[0].change,
    ).toBe(2.5);
  });
});

test("a rise that may be noise passes and is mentioned, until more recordings show it", () => {
  const side = (factor, count) => repeated(count, (run) => traceOf(times(factor * (1 + run / 100))));
  const [pair, several] = [1, 3].map((count) => diff(side(1, count), side(1.1, count), { failAbove: 5 }));
  expect([pair.passed, codesOf(pair), several.passed]).toEqual([true, ["inconclusive"], false]);
  expect(diff(traceOf([100]), traceOf([110]), { failAbove: 5 }).passed).toBe(true);
});

test("the counts and totals are those of one recording", () => {
  const trace = (count, time) => traceOf(Array(count).fill(time));
  const result = diff([trace(60, 1000), trace(60, 1000), trace(60, 1000)], trace(600, 990));
  expect(formatDiff(result)).toMatchInlineSnapshot(`
    " before   after  change    95% interval       count             total  kernel, zone
    1.00 µs  990 ns   −1.0%  −6.5% to +4.8%    60 → 600  60.0 µs → 594 µs  kernel
    Times are for one launch; a zone's is summed over sub-groups. The count is of launches, or of
    visits in one. The total is of all launches in a recording. The noise between runs is measured
    from 3 recordings before and 1 after.

    warning: kernel went from 60 to 600 launches, and its total from 60.0 µs to 594 µs; the change is
             that of one launch
    "
  `);
});

describe("a recording counts once", () => {
  test("if its file is given twice", () => {
    const [before, after] = [traceOf(base), traceOf(times(1.1))];
    const result = diff([before, before, before], [after, after]);
    expect([result.beforeRecordings, result.afterRecordings, verdictOf(result.kernels[0])]).toEqual([
      1,
      1,
      "none",
    ]);
    expect(result.warnings[0].message).toBe(`${before} is given twice, and counts once`);
  });

  test("if it was copied", () => {
    const trace = writeTrace({ program: {}, launches: [{ hostNs: ["1", "2"], streams: [{ exit: 9 }] }] });
    const copy = scratchFile("copy.kct");
    copyFileSync(trace, copy);
    expect(diff([trace, copy], trace).beforeRecordings).toBe(1);
  });
});

describe("kernels that share a name", () => {
  /** A kernel is its id, the width of its grid and its time. They take turns. */
  const program = (...kernels) =>
    writeTrace({
      name: "main",
      about: kernels.map(([id, , , specialisation = {}]) => ({ id, specialisation })),
      launches: repeated(3, () =>
        kernels.map(([, width, exit], kernel) => ({ kernel, grid: [width, 1, 1], streams: [{ exit }] })),
      ).flat(),
    });
  const pairsOf = ({ kernels }) =>
    kernels
      .map(({ id, afterId }) => id + afterId)
      .sort()
      .join(" ");
  const [a, b] = [
    ["a", 8, 100],
    ["b", 4, 9000],
  ];

  test("have a row each, so a small one's rise is not lost in a large one's time", () => {
    const result = diff(program(a, b), program(["A", 8, 300], b), { failAbove: 20 });
    expect(result.kernels).toMatchObject([
      { name: "main", title: "main #a → main #A", change: 2, failed: true },
      { name: "main", title: "main #b", change: 0, failed: false },
    ]);
  });

  test.for([
    ["their ids", [b, a], "aa bb"],
    [
      "their grids, if all were edited",
      [
        ["B", 4, 1],
        ["A", 8, 1],
      ],
      "aA bB",
    ],
    [
      "their order, if all grids changed too",
      [
        ["A", 16, 1],
        ["B", 8, 1],
      ],
      "aA bB",
    ],
    ["their grids, if one was added", [["C", 2, 1], ["A", 8, 1], b], "aA bb"],
    ["their neighbours, if a like one was added", [["A", 8, 1], b, ["C", 8, 1]], "aA bb"],
  ])("are matched by %s", ([, after, pairs]) => {
    expect(pairsOf(diff(program(a, b), program(...after)))).toBe(pairs);
  });

  test("are matched by their specialisations", () => {
    const variant = (id, size) => [id, 1, 100, { size }];
    const [before, after] = [
      program(variant("a", "1"), variant("b", "2")),
      program(variant("B", "2"), variant("A", "1")),
    ];
    expect(pairsOf(diff(before, after))).toBe("aA bB");
  });

  test("are matched among the recordings of a side too", () => {
    const before = ["a", "b", "c"].map((id, run) => program([id, 8, 100 + run], [`${id}2`, 4, 900]));
    expect(diff(before, program(a, b)).kernels.map(({ beforeNs }) => beforeNs)).toEqual([900, 101]);
  });

  test("are not matched by a guess, but by --match", () => {
    const traces = [program(a, b), program(["C", 8, 1], ["A", 8, 1], b)];
    expect(diff(...traces)).toMatchObject({
      onlyBefore: ["main #a"],
      onlyAfter: ["main #C", "main #A"],
      warnings: [{ code: "namesakes" }],
    });
    expect(pairsOf(diff(...traces, { match: { "main#a": "main #A" } }))).toBe("aA bb");
    expect(() => diff(...traces, { match: { "main#x": "main" } })).toThrow("has: main #a, main #b");
  });

  test("stay apart when --match gives them another name", () => {
    const launches = [0, 1].map((kernel) => ({
      kernel,
      grid: [4 + 4 * kernel, 1, 1],
      streams: [{ exit: 1 }],
    }));
    const renamed = writeTrace({ name: "blur", about: [{ id: "B" }, { id: "A" }], launches });
    expect(pairsOf(diff(program(a, b), renamed, { match: { main: "blur" } }))).toBe("aA bB");
  });
});

test("kernels and zones are matched by name", () => {
  const before = traceOf(base, { zones: ["load", "load/load", "gone"] });
  const after = traceOf(times(0.6), { zones: ["new", "load"], about: { id: "edited" } });
  expect(formatDiff(diff(before, after, { failAbove: 5 }))).toMatchInlineSnapshot(`
    " before   after  change      95% interval          count              total  kernel, zone
    1.00 µs  600 ns  −40.0%  −53.8% to −22.0%  faster      5  5.00 µs → 3.00 µs  kernel
     250 ns       –       –                 –          2 → –                       gone
          –  150 ns       –                 –          – → 2                       new
     250 ns  150 ns  −40.0%  −53.8% to −22.0%  faster  4 → 2                       load
    Times are for one launch; a zone's is summed over sub-groups. The count is of launches, or of
    visits in one. The total is of all launches in a recording. Runs are taken to differ by up to
    30%. To see smaller changes, record each side three times: kclock diff BEFORE… --against AFTER…

    warning: the probes of kernel differ, and cost time: zone "gone" only before; zone "new" only
             after

    passed: no kernel is shown to be more than 5% slower
    "
  `);
});

test("one preempted launch neither hides a slowdown nor makes one, and is mentioned", () => {
  const disturbed = (factor) => traceOf([...times(factor).slice(1), 50_000]);
  const [same, slower] = [1, 2].map((factor) => diff(traceOf(base), disturbed(factor), { failAbove: 0 }));
  expect([same.passed, slower.passed, codesOf(same)]).toEqual([true, false, ["outliers", "inconclusive"]]);
});

test("launches of different sizes are compared size by size", () => {
  const gridOf = (index) => [index < 2 ? 100 : 1, 1, 1];
  const trace = (large) => traceOf([large, large + 10, ...Array(18).fill(100)], { gridOf });
  const [{ beforeNs, afterNs, interval }] = diff(trace(10_000), trace(20_000)).kernels;
  expect([beforeNs, afterNs]).toEqual([expect.closeTo(1090.5, 6), expect.closeTo(2090.5, 6)]);
  expect(interval[0]).toBeCloseTo(2090.5 / 1090.5 / 1.3 - 1, 2);
});

test("it warns where devices, probes or grids differ", () => {
  const other = readFileSync(traceOf(base));
  const fixture = new URL("../fixtures/v1.kct", import.meta.url).pathname;
  const { warnings } = diff(scratchFile("a.kct", other), fixture, { match: { kernel: "mandelbrot.comp" } });
  expect(warnings.map(({ code }) => code)).toEqual(
    expect.arrayContaining(["devices-differ", "probes-differ", "launches-differ"]),
  );
  expect(diff(traceOf(base), traceOf(base, { about: { timeline: true } })).warnings).toEqual([
    { code: "probes-differ", message: "the probes differ: totals only before, and --timeline after" },
  ]);
  expect(diff(traceOf(base), traceOf(base)).warnings).toEqual([]);
});

test("a launch that lost work-groups is left out, and one that lost only visits is not", () => {
  const launch = (exit, groups) => ({ streams: [{ exit }], grid: [groups, 1, 1], dropped: 1 });
  const result = diff(
    traceOf(base),
    writeTrace({ launches: [launch(1000, 1), launch(1000, 1), launch(10, 2)] }),
  );
  expect([result.kernels[0].afterLaunches, result.kernels[0].change, codesOf(result)]).toEqual([
    2,
    0,
    ["dropped"],
  ]);
});

test("a launch on two queues that lacks work-groups does not make its zones look faster", () => {
  const trace = (groups) =>
    writeTrace({
      zones: ["z"],
      launches: repeated(3, () => ({
        grid: [4, 1, 1],
        ambiguous: true,
        anchors: [0, 1000],
        streams: repeated(groups, (group) => ({ group, exit: 500, zones: [[1, 100]] })),
      })),
    });
  const changesOf = ({ kernels: [kernel] }) => [kernel.change, kernel.zones[0].change];
  expect(changesOf(diff(trace(4), trace(4)))).toEqual([0, 0]);
  const result = diff(trace(4), trace(1));
  expect([changesOf(result), codesOf(result)]).toEqual([[0, null], ["launches-ambiguous"]]);
});

describe("launches that outlast the clock's wrap", () => {
  const trace = (times, device) =>
    writeTrace({
      steady: { bits: 32 },
      device,
      zones: ["z"],
      launches: times.map((time) => ({
        anchors: [0, time],
        streams: [{ exit: time % 2 ** 32, zones: [[1, 5]] }],
      })),
    });

  test("count, by the API's timestamps", () => {
    const [before, after] = [1e9, 1e10].map((time) => trace(repeated(12, (at) => (at % 3 ? 1e9 : time))));
    const result = diff(before, after, { failAbove: 20 });
    expect(result).toMatchObject({ passed: false, warnings: [{ code: "launch-wraps" }] });
    expect(result.kernels).toMatchObject([
      { measure: "dispatch", change: 3, zones: [{ beforeCount: 1, afterCount: null, afterNs: null }] },
    ]);
  });

  test("are left out if they are a CPU's first, in which the driver compiles", () => {
    const [before, after] = [1000, 1e10].map((first) => trace([first, 1000, 1000], { isCpu: true }));
    const result = diff(before, after);
    expect(result.kernels).toMatchObject([{ measure: "span", change: 0, afterTotalNs: null }]);
    expect(codesOf(result)).toEqual(["launch-wraps"]);
  });
});

test("a launch that lost only the last of its sampled work-groups is left out", () => {
  const launch = (groups, dropped) => ({
    grid: [10, 1, 1],
    dropped,
    streams: groups.map((group) => ({ group, entry: 10 * group, exit: 10 * group + 10 })),
  });
  const trace = writeTrace({ about: { everyGroup: 4 }, launches: [launch([0, 4, 8], 0), launch([0, 4], 1)] });
  expect(diff(trace, trace).kernels).toMatchObject([{ afterLaunches: 1, afterNs: 90 }]);
});

test("ticks are compared with ticks alone", () => {
  const inTicks = (factor) => traceOf(times(factor), { steady: { hertz: null } });
  expect(diff(inTicks(1), inTicks(2)).kernels[0]).toMatchObject({
    beforeNs: null,
    beforeTicks: 1000,
    change: 1,
  });
  const mixed = diff(inTicks(1), traceOf(base), { failAbove: 5 });
  expect([mixed.kernels[0].change, mixed.passed, codesOf(mixed)]).toEqual([null, false, ["no-rate"]]);
});

test("without a shared clock, the lives of the streams are compared", () => {
  const unshared = (factor) => traceOf(times(factor), { steady: null, cycle: {} });
  expect(diff(unshared(1), unshared(2)).kernels[0]).toMatchObject({
    measure: "total",
    afterNs: 2000,
    change: 1,
  });
});

describe("the command", () => {
  const statusOf = (before, after, ...args) => kclock(["diff", before, after, ...args]).status;

  test("fails above the limit, and only there", () => {
    const [before, slower] = [traceOf(base), traceOf(times(1.5))];
    const limits = [[], ["--fail-above", "49.9%"], ["--fail-above", "50"]];
    expect(limits.map((limit) => statusOf(before, slower, ...limit))).toEqual([0, 1, 0]);
    expect(statusOf(slower, before, "--fail-above", "0")).toBe(0);
  });

  test("judges a single launch by itself, and says so", () => {
    const { status, stdout, stderr } = kclock([
      "diff",
      traceOf([100]),
      traceOf([200]),
      "--json",
      "--fail-above",
      "5",
    ]);
    expect([status, JSON.parse(stdout).kernels[0]]).toMatchObject([
      1,
      { change: 1, interval: null, failed: true },
    ]);
    expect(stderr).toContain("cannot be told from noise");
  });

  test("does not pass traces that have nothing in common, and shows their names as text", () => {
    const [before, after] = [traceOf(base), traceOf(base, { name: "\x1b[2J" })];
    const { status, stdout } = kclock(["diff", before, after, "--fail-above", "5"]);
    expect([status, stdout]).toEqual([1, expect.stringContaining("only after: \\u001b[2J")]);
    const matched = kclock(["diff", before, after, "--fail-above", "5", "--match", "kernel=\x1b[2J"]);
    expect([matched.status, matched.stdout]).toEqual([0, expect.stringContaining("kernel → \\u001b[2J")]);
  });

  test("takes several traces on each side", () => {
    const side = (factor) => repeated(3, () => traceOf(times(factor)));
    const { status, stdout } = kclock(["diff", ...side(1), "--against", ...side(1.1), "--fail-above", "5"]);
    expect([status, stdout]).toEqual([1, expect.stringContaining("slower")]);
  });

  test("does not pass on the trace that an empty recording left in place", () => {
    const [before, after] = [traceOf(base), traceOf(base)];
    utimesSync(after, 1, 1);
    writeTrace({ launches: [], file: `${after}.empty` });
    expect(kclock(["diff", before, after, "--fail-above", "5"])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining(`${after}.empty has no launches`),
    });
    expect(kclock(["diff", before, after]).stderr).toContain(`${after} is not the latest recording`);
  });

  test("refuses bad input", () => {
    const trace = traceOf(base);
    for (const traces of [[trace], [trace, trace, trace]])
      expect(refusal(["diff", ...traces])).toContain("--against");
    expect(() => diff([], trace)).toThrow("there is no trace before");
    expect(refusal(["diff", trace, trace, "--fail-above", "lots"])).toContain("Give a percentage");
    expect(refusal(["diff", trace, trace, "--match", "kernel=typo"])).toContain("that trace has: kernel");
    expect(refusal(["diff", trace, "missing.kct"])).toContain("cannot read the trace");
  });
});
