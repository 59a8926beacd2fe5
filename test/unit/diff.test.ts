import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { diff } from "../../src/analysis/diff/diff.ts";
import { changeOf, estimate } from "../../src/analysis/diff/estimate.ts";
import { formatDiff } from "../../src/present/diff.ts";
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
const times = (factor) => base.map((time) => time * factor);
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

describe("the interval", () => {
  test("is Yuen's, on a logarithmic scale", () => {
    // Each side's winsorised squares are 1,600 parts in a million, over 3 × 2; t has 4 degrees of freedom.
    const factor = Math.exp(2.776 * Math.sqrt((2 * 1600e-6) / 6));
    expect(changeOf(estimate(base), estimate(times(2)))).toEqual({
      change: 1,
      interval: [expect.closeTo(2 / factor - 1, 9), expect.closeTo(2 * factor - 1, 9)],
    });
  });

  test.for([3, 5, 9, 40])("holds the true change about 95 times in 100, with %i noisy launches", (count) => {
    let seed = count;
    const random = () => {
      seed = (seed * 48271) % 2147483647;
      return seed / 2147483647;
    };
    // One launch in twenty is preempted.
    const launch = () => (0.9 + 0.1 * (random() + random())) * (random() < 0.05 ? 3 : 1);
    const side = (factor) => estimate(Array.from({ length: count }, () => factor * launch()));
    const intervals = Array.from({ length: 2000 }, () => changeOf(side(1), side(1.3)).interval);
    const share = intervals.filter(([low, high]) => low < 0.3 && high > 0.3).length / intervals.length;
    expect(share).toBeGreaterThan(0.935);
    expect(share).toBeLessThan(0.99);
  });
});

test("kernels and zones are matched by name", () => {
  const before = traceOf(base, { zones: ["load", "load/load", "gone"] });
  const after = traceOf(times(0.6), { zones: ["new", "load"], about: { id: "edited" } });
  expect(formatDiff(diff(before, after, { failAbove: 5 }))).toMatchInlineSnapshot(`
    " before   after  change      95% interval          count  kernel, zone
    1.00 µs  600 ns  −40.0%  −43.7% to −36.0%  faster      5  kernel
     250 ns       –       –                 –          2 → –    gone
          –  150 ns       –                 –          – → 2    new
     250 ns  150 ns  −40.0%  −43.7% to −36.0%  faster  4 → 2    load
    Times are for one launch; a zone's is summed over sub-groups. The count is of launches, or of visits in one.

    warning: the probes of kernel differ, and cost time: zone "gone" only before; zone "new" only
             after

    passed: no kernel is shown to be more than 5% slower
    "
  `);
});

test("one preempted launch neither hides a slowdown nor makes one, and is mentioned", () => {
  const disturbed = (factor) => traceOf([...times(factor).slice(1), 50_000]);
  const [same, slower] = [1, 2].map((factor) => diff(traceOf(base), disturbed(factor), { failAbove: 0 }));
  expect([same.passed, slower.passed, codesOf(same)]).toEqual([true, false, ["outliers"]]);
});

test("launches of different sizes are compared size by size", () => {
  const gridOf = (index) => [index < 2 ? 100 : 1, 1, 1];
  const trace = (large) => traceOf([large, large + 10, ...Array(18).fill(100)], { gridOf });
  const [{ beforeNs, afterNs, interval }] = diff(trace(10_000), trace(20_000)).kernels;
  expect([beforeNs, afterNs]).toEqual([expect.closeTo(1090.5, 6), expect.closeTo(2090.5, 6)]);
  expect(interval[0]).toBeGreaterThan(0.9);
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

  test("refuses bad input", () => {
    const trace = traceOf(base);
    expect(refusal(["diff", trace, trace, "--fail-above", "lots"])).toContain("Give a percentage");
    expect(refusal(["diff", trace, trace, "--match", "kernel=typo"])).toContain("that trace has: kernel");
    expect(refusal(["diff", trace, "missing.kct"])).toContain("cannot read the trace");
  });
});
