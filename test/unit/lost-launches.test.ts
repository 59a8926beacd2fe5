/** A launch that lost work-groups has no duration and no verdict, wherever it is shown. */

import { describe, expect, test } from "vitest";
import { editors } from "../../src/capture/emitters.ts";
import { analyse, formatReport, openTrace } from "../../src/index.ts";
import { kernelOf, writeTrace } from "../support/traces.ts";
import { csvOf } from "../support/viewers/exports.ts";
import { cut, grid, half, threeLaunches, whole, wrappedVisit } from "../support/viewers/odd-traces.ts";

describe("of a whole launch, one that lost a sub-group, and one that lost only visits", () => {
  const trace = threeLaunches();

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

describe("a launch of which no work-group was recorded, though nothing was dropped", () => {
  const traceOf = ({ traits }, grid) =>
    writeTrace({ about: { traits }, launches: [{ grid, streams: [], anchors: [0, 300] }] });
  const reportOf = (trace) => analyse([trace, writeTrace({ name: "other", launches: [[{ exit: 700 }]] })]);

  test.for([
    ["the program", [2, 1, 1], 2],
    ["the driver", [0, 0, 0], null],
  ])("ran all the same in OpenCL, in a grid that %s chose", ([, grid, missingGroups]) => {
    const report = reportOf(traceOf(editors["opencl-c"], grid));
    expect(report.kernels[1]).toMatchObject({
      share: 0.3,
      missingGroups,
      spanlessLaunches: 1,
      unjudgedLaunches: 1,
      findings: [{ code: "incomplete", message: expect.stringMatching(/kclock could not time$/) }],
    });
    expect(formatReport(report)).toMatch(/ 300 ns +1 +0 /);
  });

  test("was skipped in Vulkan", () => {
    expect(reportOf(traceOf(editors["spirv/vulkan"], [2, 1, 1])).kernels[1].share).toBe(0);
  });
});

test("a wait is not priced at nothing where the kernel's time is unknown", () => {
  const streams = [20, 820].map((wait, subGroup) => ({ ...half(0, subGroup, 1000), zones: [[1, wait]] }));
  const { findings } = kernelOf({ zones: ["wait"], launches: [{ grid, streams, dropped: 2 }] });
  expect(findings[0]).toMatchObject({ code: "barrier-wait", lostNs: null, share: 0.4 });
});

test("a visit whose counter may have wrapped has no length in CSV", () => {
  expect(csvOf(wrappedVisit()).rows.at(-1)).toMatchObject({ type: "zone", duration_ns: "" });
});

test("launches of more sizes than are compared are counted as not judged", () => {
  const launches = Array.from({ length: 20 }, (_, size) =>
    Array.from({ length: size + 1 }, (_, group) => ({ group, exit: 100 })),
  );
  const trace = writeTrace({ launches });
  expect(analyse(trace).kernels).toMatchObject([{ unjudgedLaunches: 4, findings: [{ code: "many-sizes" }] }]);
  expect(analyse(trace, { by: "grid" }).kernels.filter((part) => part.unjudgedLaunches > 0)).toEqual([]);
});
