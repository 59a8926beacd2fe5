/** The report, the page, the exports and the diff give a zone one time, or none of them gives it any. */

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { diff } from "../../src/analysis/diff/diff.ts";
import { headers } from "../../src/capture/emitters.ts";
import { exportTraces } from "../../src/present/export/export.ts";
import { scratchFile } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";
import { csvOf } from "../support/viewers/exports.ts";
import { contentOf, pageOf } from "../support/viewers/page.ts";

const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const siteOf = (name, kind, line) => ({ name, kind, file: "k.c", line });

test.for([{}, null])("cycles in larger units keep their length, with the steady clock %j", (steady) => {
  // The second stream is too short to tell a cycle's length by itself.
  const streams = [
    { exit: 2 ** 34, cycles: 2 ** 30, zones: [[1, 2 ** 29]] },
    { group: 1, id: 1, exit: 64, cycles: 4, zones: [[1, 2]] },
  ];
  const trace = writeTrace({ steady, cycle: {}, zones: ["z"], launches: [{ cycleShift: 4, streams }] });
  const { report, kernels, columnsOf } = contentOf(pageOf(trace));
  const totals = csvOf(trace).rows.filter(({ type }) => type === "total");
  expect({
    report: report.kernels[0].zones[0].totalNs,
    page: [...columnsOf(kernels[0].launches[0]).totals.time].sort((a, b) => b - a),
    csv: totals.map((row) => Number(row.duration_ns)).sort((a, b) => b - a),
    diff: diff(trace, trace).kernels[0].zones[0].afterNs,
  }).toEqual({ report: 2 ** 33 + 32, page: [2 ** 33, 32], csv: [2 ** 33, 32], diff: 2 ** 33 + 32 });
});

describe("a zone whose counter may have wrapped", () => {
  const traceOf = (exit, timeline = false) => {
    const total = (0.9 * exit) % 2 ** 20;
    const launch = {
      streams: [{ exit, cycles: exit % 2 ** 20, zones: [[1, total]] }],
      visits: timeline ? [{ end: total, payload: 7 }] : [],
    };
    return writeTrace({ cycle: { bits: 20 }, zones: ["z"], launches: [launch, launch], about: { timeline } });
  };

  test("is not called faster by a diff", () => {
    const result = diff(traceOf(1e6), traceOf(5e6));
    expect(result.kernels[0].zones).toMatchObject([{ beforeNs: 9e5, afterNs: null, change: null }]);
    expect(codesOf(result)).toEqual(["zone-wraps"]);
  });

  test("has no total in an export, which says why", () => {
    const [trace, json] = [traceOf(5e6), scratchFile("export.json")];
    const exported = csvOf(trace);
    expect(exported.rows.find(({ type }) => type === "total")).toMatchObject({ count: "1", duration_ns: "" });
    expect(codesOf(exported)).toContain("zone-wraps");
    exportTraces(trace, json);
    const { traceEvents } = JSON.parse(readFileSync(json, "utf8"));
    expect(traceEvents.find(({ cat }) => cat === "stream").args).toEqual({ "z count": 1 });
  });

  test("has no time by payload", () => {
    const [{ payloads }] = analyse(traceOf(5e6, true), { by: "payload" }).kernels;
    expect(payloads).toMatchObject([{ payload: 7, count: 2, totalNs: null, maxNs: null }]);
  });
});

test("a diff does not take an early header's dropped visits for a gain", () => {
  const traceOf = (visits, dropped) => {
    const launch = { dropped, streams: [{ exit: 1000, zones: [[visits, 100 * visits]] }] };
    return writeTrace({
      zones: ["z"],
      launches: [launch, launch],
      about: { traits: { ...headers.cuda.traits, keepsTotals: false }, timeline: true },
    });
  };
  const result = diff(traceOf(8, 0), traceOf(2, 6));
  expect(result.kernels).toMatchObject([
    { change: 0, zones: [{ beforeNs: 800, afterNs: null, change: null }] },
  ]);
  expect(codesOf(result)).toEqual(["dropped"]);
});

describe("marks and overlapping zones", () => {
  const trace = () =>
    writeTrace({
      launches: [
        [
          {
            exit: 1000,
            zones: [
              [4, 1500],
              [1, 600],
              [3, 0],
            ],
          },
        ],
      ],
      about: {
        sites: [siteOf("copy", "zone", 1), siteOf("loop", "loop", 2), siteOf("here", "mark", 3)],
        nodes: [0, 1, 2].map((site) => ({ site, parent: -1, overlaps: site === 0 })),
      },
    });

  test("have no part in the time of a line or of a sub-group", () => {
    const [{ lines, subGroups }] = analyse(trace(), { by: "sub-group" }).kernels;
    expect(lines.map(({ line, selfNs }) => [line, selfNs])).toEqual([
      [2, 600],
      [1, null],
      [3, null],
    ]);
    expect(subGroups[0].zones.map(({ name, totalNs, selfNs }) => [name, totalNs, selfNs])).toEqual([
      ["loop", 600, 600],
      ["copy", 1500, null],
      ["here", null, null],
    ]);
  });

  test("a mark has only its count in a diff", () => {
    const { zones } = diff(trace(), trace()).kernels[0];
    expect(zones.find(({ kind }) => kind === "mark")).toMatchObject({ afterCount: 3, afterNs: null });
  });
});
