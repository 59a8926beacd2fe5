/** A launch that lost work-groups has no duration and no verdict, wherever it is shown. */

import { describe, expect, test } from "vitest";
import { analyse, formatReport, openTrace } from "../../src/index.ts";
import { kernelOf, writeTrace } from "../support/traces.ts";
import { csvOf, inPerfetto, viewerFormats } from "../support/viewers/exports.ts";

const grid = [2, 1, 1];
const half = (group, subGroup, exit) => ({ group, subGroup, of: 2, exit });
const whole = { grid, streams: [0, 1].flatMap((group) => [half(group, 0, 100), half(group, 1, 100)]) };
/** The second work-group lost one of its two sub-groups. */
const cut = { grid, streams: [half(0, 0, 30), half(0, 1, 30), half(1, 0, 10)], dropped: 1 };

describe("of a whole launch, one that lost a sub-group, and one that lost only visits", () => {
  const trace = writeTrace({ launches: [whole, cut, { ...whole, dropped: 5 }] });

  test("the report times and judges two", () => {
    let spans: unknown;
    const report = analyse(trace, { onLaunches: ([own]) => (spans = own.map(({ span }) => span)) });
    expect(spans).toEqual([100, null, 100]);
    expect(report.kernels[0]).toMatchObject({
      cutShortLaunches: 1,
      unjudgedLaunches: 1,
      spanNs: null,
      launchNs: { min: 100 },
    });
    expect(formatReport(report)).toMatch(/^note: 1 of 3 launches could not be judged/);
    expect(formatReport(report)).toContain("3 of 2 work-groups, 1 without a span; the others: median 100 ns");
  });

  test("the library and CSV give no time to what is incomplete", () => {
    const launches = [...openTrace(trace).launches()];
    expect(launches.map(({ spanNs }) => spanNs)).toEqual([100, null, 100]);
    expect([...launches[1].groups()].map(({ durationNs }) => durationNs)).toEqual([null, 30]);
    const { rows, warnings } = csvOf(trace);
    expect(rows.filter(({ launch }) => launch === "1").map((row) => row.duration_ns)).toEqual(["", "30"]);
    expect(warnings.at(-1).message).toContain("1 launch lost work-groups");
  });

  test.for(viewerFormats)("%s has an instant for it", async (format) => {
    const { query } = await inPerfetto(trace, format);
    const lengthsOf = (category) =>
      query(`select dur from slice where category = '${category}' order by dur`);
    expect(lengthsOf("launch").flat()).toEqual([0, 100, 100]);
    expect(lengthsOf("group").flat()).toEqual([0, 30, 100, 100, 100, 100]);
  });
});

test("a kernel of which nothing was recorded has no time and no counts in the terminal", () => {
  const lost = { grid, streams: [], dropped: 4, anchors: [0, 777] };
  const traces = [
    writeTrace({ zones: ["z"], launches: [lost] }),
    writeTrace({ name: "b", launches: [whole] }),
  ];
  const text = formatReport(analyse(traces));
  expect(text).not.toContain("777 ns");
  expect(text).toMatch(/^ +z +– +–/m);
});

test("a first launch on a CPU device is not weighed by timestamps, which include its compiling", () => {
  const sharesOf = (...lengths) =>
    analyse([
      writeTrace({ device: { isCpu: true }, launches: lengths.map((ns) => ({ ...cut, anchors: [0, ns] })) }),
      writeTrace({ name: "other", launches: [[{ exit: 700 }]] }),
    ]).kernels.map(({ name, share }) => [name, share]);
  expect(sharesOf(1e9, 100, 100)).toEqual([
    ["other", 0.7],
    ["kernel", 0.3],
  ]);
  expect(sharesOf(1e9)).toEqual([
    ["kernel", null],
    ["other", null],
  ]);
});

test("a wait is not priced at nothing where the kernel's time is unknown", () => {
  const streams = [20, 820].map((wait, subGroup) => ({ ...half(0, subGroup, 1000), zones: [[1, wait]] }));
  const { findings } = kernelOf({ zones: ["wait"], launches: [{ grid, streams, dropped: 2 }] });
  expect(findings[0]).toMatchObject({ code: "barrier-wait", lostNs: null, share: 0.4 });
});

test("launches of more sizes than are compared are counted as not judged", () => {
  const launches = Array.from({ length: 20 }, (_, size) =>
    Array.from({ length: size + 1 }, (_, group) => ({ group, exit: 100 })),
  );
  const trace = writeTrace({ launches });
  expect(analyse(trace).kernels).toMatchObject([{ unjudgedLaunches: 4, findings: [{ code: "many-sizes" }] }]);
  expect(analyse(trace, { by: "grid" }).kernels.filter((part) => part.unjudgedLaunches > 0)).toEqual([]);
});

test("a visit whose counter may have wrapped is exported without a length", async () => {
  const streams = [{ exit: 5e6, cycles: 5e6 % 2 ** 20, zones: [[1, 1000]] }];
  const launches = [{ streams, visits: [{ begin: 5, end: 1005 }] }];
  const trace = writeTrace({ cycle: { bits: 20 }, zones: ["z"], about: { timeline: true }, launches });
  expect(csvOf(trace).rows.at(-1)).toMatchObject({ type: "zone", duration_ns: "" });
  const { query } = await inPerfetto(trace, "perfetto");
  expect(query("select dur from slice where category = 'zone'")).toEqual([[0]]);
});
