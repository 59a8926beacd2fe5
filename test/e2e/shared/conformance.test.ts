/** Markers mean the same under every emitter. `test/inputs/conformance/cases.h` has the one kernel that all of them run. */

import { expect, test } from "vitest";
import { openTrace } from "../../../src/open-trace.ts";
import { recorded } from "../../support/header/zones.ts";
import { type Subject, subjects } from "../../support/subjects.ts";
import { describeEach } from "../../support/tools.ts";

/** Each node's path and count. An emitter may list siblings in any order. */
function treeOf({ zoneTree }) {
  const path = [];
  const rows = zoneTree.map(({ depth, name, count, overlaps }) => {
    path.splice(depth, Infinity, name);
    return [overlaps ? `${name} (overlaps)` : path.join("/"), count];
  });
  return Object.fromEntries(rows.filter(([, count]) => count > 0));
}

function expectedTree({ lanes, hasScopes, recordsItself }: Subject) {
  return {
    ...{ outer: 1, "outer/inner": 3, "outer/inner/mark": 3, "outer/helper": 1, helper: 1 },
    ...(hasScopes && { scope: 4 }),
    ...(!recordsItself && { turn: 4 }),
    ...{ even: 1, ...(lanes > 1 && { odd: 1 }) },
    ...{ "copy (overlaps)": 3, "first (overlaps)": 1, second: 1 },
    ...{ many: 1200, last: 1 },
  };
}

function record({ command, env }, ...flags) {
  const { trace, report } = recorded(command, { env, flags: ["--buffer", "4M", ...flags] });
  expect(report.kernels).toMatchObject([{ launches: 1, streams: 1 }]);
  const [launch] = openTrace(trace).launches();
  const [stream] = [...launch.groups()][0].subGroups;
  const visitsOf = (name) =>
    stream.zones
      .filter(({ site }) => site.name === name)
      .map(({ startNs, durationNs, payload }) => ({ start: startNs, end: startNs + durationNs, payload }));
  return { kernel: report.kernels[0], stream, visitsOf };
}

/** Times are rounded on their way into nanoseconds. */
const slackNs = 0.01;

function expectInOrder(...times) {
  expect(times.every(Number.isFinite), `${times}`).toBe(true);
  const early = times.findIndex((time, index) => time < times[index - 1] - slackNs);
  expect(early, `${times}`).toBe(-1);
}

function expectTrueTimes({ kernel, stream }) {
  for (const { name, kind, count, totalNs, selfNs, overlaps } of kernel.zoneTree) {
    if (kind === "mark" || count === 0) continue;
    expect(totalNs, name).toBeGreaterThan(0);
    expectInOrder(0, selfNs, totalNs, stream.durationNs * (overlaps ? count : 1));
  }
}

describeEach("in %s", subjects, (subject: Subject) => {
  let program: ReturnType<Subject["build"]>;
  let withVisits: ReturnType<typeof record>;
  const cases = () => (program ??= subject.build([`-DLANES=${subject.lanes}`]));
  const timeline = () => (withVisits ??= record(cases(), "--timeline"));

  test("zones that nest, are left early, lie in both sides of a branch or overlap are counted exactly", () => {
    const summary = record(cases());
    expect(treeOf(summary.kernel)).toEqual(expectedTree(subject));
    expect(summary.kernel.findings.filter(({ code }) => /^(zone|site)-/.test(code))).toEqual([]);
    expectTrueTimes(summary);
  });

  test("a timeline has the same tree, and its visits add up to the totals", () => {
    const { kernel, visitsOf } = timeline();
    expect([treeOf(kernel), kernel.dropped]).toEqual([expectedTree(subject), 0]);
    expectTrueTimes(timeline());
    for (const { name, kind, count, totalNs } of kernel.zones) {
      const visits = visitsOf(name);
      expect(visits, name).toHaveLength(count);
      const sum = visits.reduce((total, { start, end }) => total + end - start, 0);
      if (kind !== "mark" && count > 0) expect(sum / totalNs, name).toBeCloseTo(1, 5);
    }
  });

  test("visits lie inside those around them, and one that is left early ends there", () => {
    const { visitsOf, stream } = timeline();
    const [[outer], [even], [last], marks] = ["outer", "even", "last", "mark"].map(visitsOf);
    const inner = visitsOf("inner").flatMap(({ start, end }, turn) => [start, marks[turn].start, end]);
    const left = ["scope", "turn"].flatMap(visitsOf).flatMap(({ start, end }) => [start, end]);
    expectInOrder(outer.start, ...inner, outer.end, ...left, even.start, even.end);
    expectInOrder(last.start, last.end, stream.startNs + stream.durationNs);
  });

  test("a KC_END ends the oldest open visit of its name", () => {
    const { visitsOf } = timeline();
    const [[a, b, c], [first], [second]] = ["copy", "first", "second"].map(visitsOf);
    expectInOrder(a.start, b.start, a.end, c.start, b.end, c.end);
    expectInOrder(first.start, second.start, first.end, second.end);
  });

  test("a visit has the payload of the lowest lane that began it", () => {
    const { visitsOf } = timeline();
    const payloadsOf = (name) => visitsOf(name).map(({ payload }) => payload);
    expect(["mark", "scope", "odd", "copy", "even"].map(payloadsOf)).toEqual([
      [10, 11, 12],
      subject.hasScopes ? [20, 21, 22, 23] : [],
      subject.lanes > 1 ? [31] : [],
      [40, 41, 42],
      [null],
    ]);
  });

  test("a full buffer costs visits, which are counted, and no totals", () => {
    const full = record(cases(), "--timeline", "--buffer", "16K");
    expect(treeOf(full.kernel)).toEqual(expectedTree(subject));
    expectTrueTimes(full);
    const visits = Object.values(expectedTree(subject)).reduce((sum, count) => sum + count);
    expect(full.kernel.dropped).toBeGreaterThan(0);
    expect(full.stream.zones.length + full.kernel.dropped).toBeGreaterThanOrEqual(visits);
  });

  // A real counter takes a second or two to get there.
  test("zones keep their lengths across a wrap of the counter's low word", { tags: "full" }, () => {
    const wrapped = record(subject.build(["-DLANES=1", "-DWRAP"]), "--timeline");
    expect(treeOf(wrapped.kernel)).toEqual({ "crossing (overlaps)": 1, nested: 1 });
    expectTrueTimes(wrapped);
    const [[crossing], [nested]] = ["crossing", "nested"].map(wrapped.visitsOf);
    const { startNs, durationNs } = wrapped.stream;
    expectInOrder(startNs, crossing.start, nested.start, crossing.end, nested.end, startNs + durationNs);
  });
});
