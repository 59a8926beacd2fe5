// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { RecordKind } from "../../../src/records/layout.ts";
import { fileHeaderBytes } from "../../../src/trace/format.ts";
import { encodeChunk } from "../../../src/trace/writer.ts";
import { need, scratchFile } from "../../support/tools.ts";
import { writeTrace } from "../../support/traces.ts";
import { expectReportInPerfetto, inPerfetto, viewerFormats } from "../../support/viewers/exports.ts";
import {
  hostile,
  late,
  onHost,
  threeLaunches,
  traceWith,
  unshared,
  wrappedVisit,
} from "../../support/viewers/odd-traces.ts";
import { missingPerfetto } from "../../support/viewers/perfetto.ts";

beforeEach((context) => need(context, missingPerfetto));

const fixture = join(root, "test/fixtures/v1.kct");
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

function recordedBy(program, trace) {
  const bytes = readFileSync(trace);
  const chunk = encodeChunk("PROG", { kclock: "", command: [], ...program });
  return scratchFile(
    "rank.kct",
    Buffer.concat([bytes.subarray(0, fileHeaderBytes), ...chunk, bytes.subarray(fileHeaderBytes)]),
  );
}

describe.for(viewerFormats)("in Perfetto, the %s format", (format) => {
  const slicesOf = async (trace, columns, where = "category != 'launch' and category != 'group'") =>
    (await inPerfetto(trace, format))
      .query(`select ${columns} from slice where ${where} order by ts, depth`)
      .map((row) => row.join(" "));

  test("keeps zones whose edges tie, each nanosecond of them", async () => {
    const visits = [
      { node: 1, begin: 0, end: 1001 },
      { node: 1, begin: 1001, end: 2000 },
      { node: 0, begin: 0, end: 2000 },
    ];
    const trace = traceWith(["outer", "outer/inner"], visits);
    await expectReportInPerfetto(trace, format);
    expect(await slicesOf(trace, "name, ts, dur, depth")).toEqual([
      "sub-group 0 2000 0",
      "outer 0 2000 1",
      "inner 0 1001 2",
      "inner 1001 999 2",
    ]);
  });

  test("has marks, payloads, and tracks of their own for zones that overlap", async () => {
    const sites = [
      ["copy", "zone"],
      ["ready", "mark"],
    ].map(([name, kind]) => ({ name, kind, file: "a.cu", line: 3 }));
    const nodes = [
      { site: 0, parent: -1, overlaps: true },
      { site: 1, parent: -1 },
    ];
    const visits = [
      { node: 0, begin: 10, end: 60 },
      { kind: RecordKind.free, node: 1, stream: 2 ** 32 - 1 },
      { node: 0, begin: 40, end: 90 },
      { node: 1, begin: 50, end: 50 },
    ];
    const trace = traceWith(["copy", "ready"], visits, { sites, nodes });
    const payload = `extract_arg(arg_set_id, '${format === "chrome" ? "args" : "debug"}.payload')`;
    expect(await slicesOf(trace, `name, ts, dur, depth, ${payload}`)).toEqual([
      "sub-group 0 2000 0 ",
      "copy 10 50 0 4294967295",
      "copy 40 50 0 ",
      "ready 50 0 1 ",
    ]);
  });

  test("keeps 32 ns between readings near 1.8e18, on the device's base and on the host's", async () => {
    expect(await slicesOf(late(), "ts, dur", "category = 'group'")).toEqual([
      "0 32",
      "32 32",
      "64 32",
      "96 32",
    ]);
    const trace = onHost(2n ** 53n, [1, 0, 0], [33, 0, 0]);
    expect(await slicesOf(trace, `ts - ${2n ** 53n}`, "category = 'launch'")).toEqual(["1", "33"]);
  });

  test("gives the report's sums for launches that overlap", async () => {
    const launch = (from) =>
      [0, 1, 2].map((group) => ({ group, entry: from + 100 * group, exit: from + 100 * group + 250 }));
    await expectReportInPerfetto(writeTrace({ launches: [launch(1000), launch(1130), launch(870)] }), format);
  });

  test("gives the totals as arguments of the streams, where there are no visits", async () => {
    const streams = [0, 1].map((group) => ({
      group,
      exit: 900,
      zones: [
        [2, 700],
        [group, 150 * group],
      ],
    }));
    const exported = await inPerfetto(writeTrace({ zones: ["a", "a/b"], launches: [streams] }), format);
    const sums = exported.query(`select sum(int_value) from slice join args using (arg_set_id)
                                 where category = 'stream' and int_value not null group by key order by key`);
    expect([sums.flat(), codesOf(exported)]).toEqual([[4, 1400, 1, 150], ["no-timeline"]]);
  });

  test("gives the counts and sums of a recorded trace", () => expectReportInPerfetto(fixture, format));

  test("keeps names as they are", async () => {
    const visits = hostile.map((_, node) => ({ node, begin: node, end: node + 1 }));
    const sites = hostile.map((name) => ({ name, kind: "zone", file: name, line: 1 }));
    expect(await slicesOf(traceWith([..."abcde"], visits, { sites }), "name", "category = 'zone'")).toEqual(
      hostile,
    );
  });

  test("says when there is no rate and no shared clock, and still has the durations", async () => {
    const exported = await inPerfetto(unshared(), format);
    expect(codesOf(exported)).toEqual(["no-rate", "no-shared-clock"]);
    expect(exported.query("select name from process where name is not null")).toEqual([
      ["device [no shared clock: only durations are measured; in ticks, not ns]"],
    ]);
    expect(exported.query("select dur from slice where category = 'group'").flat()).toEqual([
      300, 300, 300, 300,
    ]);
  });

  test("puts the ranks of one host on one timeline, and those of two on none", async () => {
    const rank = (number, host, offset) =>
      recordedBy({ rank: number, host, boot: "b" }, onHost(offset, [0, 0, 0]));
    const starts = (...traces) => slicesOf(traces, "ts", "category = 'launch'");
    const [first, second, far] = [rank(0, "a", 5000n), rank(1, "a", 5700n), rank(2, "b", 10n ** 15n)];
    expect(await starts(first, second)).toEqual(["5000", "5700"]);
    expect(await starts(first, second, far)).toEqual(["0", "0", "700"]);
    expect((await inPerfetto([first, far], format)).bases[1]).toMatchObject({
      title: "rank 2 on b: device",
      description: expect.stringContaining("hosts share no timeline"),
    });
  });

  test("of a trace without launches is valid, and says why it is empty", async () => {
    expect(codesOf(await inPerfetto(writeTrace({ launches: [] }), format))).toEqual(["no-launches"]);
  });
});

test.for(viewerFormats)("the %s format has an instant for a launch that lost a sub-group", async (format) => {
  const { query } = await inPerfetto(threeLaunches(), format);
  const lengthsOf = (category) => query(`select dur from slice where category = '${category}' order by dur`);
  expect(lengthsOf("launch").flat()).toEqual([0, 100, 100]);
  expect(lengthsOf("group").flat()).toEqual([0, 30, 100, 100, 100, 100]);
});

test("a visit whose counter may have wrapped is exported without a length", async () => {
  const { query } = await inPerfetto(wrappedVisit(), "perfetto");
  expect(query("select dur from slice where category = 'zone'")).toEqual([[0]]);
});
