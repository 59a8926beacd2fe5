import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { analyse } from "../../src/analysis/analyse.ts";
import { exportTraces } from "../../src/present/export/export.ts";
import { RecordKind } from "../../src/records/layout.ts";
import { fileHeaderBytes } from "../../src/trace/format.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { bin, execute, kclock, need, refusal, scratch, scratchFile, succeed } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";
import { csvOf, expectReportInPerfetto, inPerfetto, viewerFormats } from "../support/viewers/exports.ts";
import { missingPerfetto } from "../support/viewers/perfetto.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const pick = (rows, ...names) => rows.map((row) => names.map((name) => row[name]).join("|"));

/** One stream of 2,000 ns with these visits. */
function traceWith(zones, visits, about = {}, more = {}) {
  const totals = zones.map((_, node) => {
    const own = visits.filter((visit) => visit.node === node && visit.kind === undefined);
    return [own.length, own.reduce((sum, { begin, end }) => sum + end - begin, 0)];
  });
  const launches = [{ streams: [{ exit: 2000, zones: totals }], visits }];
  return writeTrace({ zones, launches, about: { timeline: true, ...about }, ...more });
}

function recordedBy(program, trace) {
  const bytes = readFileSync(trace);
  const chunk = encodeChunk("PROG", { kclock: "", command: [], ...program });
  return scratchFile(
    "rank.kct",
    Buffer.concat([bytes.subarray(0, fileHeaderBytes), ...chunk, bytes.subarray(fileHeaderBytes)]),
  );
}

/** Launches of 1 µs at these times of a clock that is `offset` behind the host's, each known to within its slack. */
function onHost(offset, ...launches) {
  return writeTrace({
    launches: launches.map(([entry, before, after]) => ({
      streams: [{ entry, exit: entry + 1000 }],
      hostNs: [offset + BigInt(entry - before), offset + BigInt(entry + 1000 + after)].map(String),
    })),
  });
}

const epoch = 1_800_000_000_000_000_001n;
const late = writeTrace({
  launches: [0n, 64n].map((at) =>
    [0n, 32n].map((ns) => ({ group: Number(ns), entry: epoch + at + ns, exit: epoch + at + ns + 32n })),
  ),
});
const hostile = ['=cmd|"/c calc"!A1', "\x1b[2J,\n@x", "a;-1", " +1", "日本語".repeat(40_000)];
const unshared = writeTrace({
  steady: null,
  cycle: { hertz: null },
  launches: Array(2).fill([0, 1].map((group) => ({ group, cycles: 300 }))),
});

describe.for(viewerFormats)("in Perfetto, the %s format", (format) => {
  beforeEach((context) => need(context, missingPerfetto));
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
    expect(await slicesOf(late, "ts, dur", "category = 'group'")).toEqual([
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
    const exported = await inPerfetto(unshared, format);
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

describe("the host's time base", () => {
  const startsOf = (trace) => {
    const { rows, bases } = csvOf(trace);
    return { ...bases[0], starts: rows.map((row) => BigInt(row.launch_start_ns)) };
  };

  test("is found from all launches together, and its error holds", () => {
    const { kind, errorNs, starts } = startsOf(onHost(epoch, [0, 10_000, 90e6], [50_000, 80e6, 30_000]));
    expect([kind, starts[1] - starts[0]]).toEqual(["host", 50_000n]);
    expect(Math.abs(Number(starts[0] - epoch))).toBeLessThanOrEqual(errorNs);
    expect(errorNs).toBeLessThan(21_000);
  });

  test("follows a clock that drifts", () => {
    // The host sees 100 s where the device counts 10 ms less.
    const { kind, errorNs, starts } = startsOf(
      onHost(epoch, [0, 5000, 5000], [100e9, 5000 - 10e6, 5000 + 10e6]),
    );
    expect([kind, errorNs]).toEqual(["host", 10_001]);
    expect(Math.abs(Number(starts[1] - epoch) - 100.01e9)).toBeLessThanOrEqual(errorNs);
  });

  test("is not claimed from loose bounds, from bounds that contradict each other, or from none", () => {
    const loose = onHost(epoch, [0, 50e6, 50e6]);
    const contrary = onHost(epoch, [0, 50e6, 0], [1e6, -1e6, 50e6]);
    expect([loose, contrary, late].map((trace) => startsOf(trace).kind)).toEqual([
      "device",
      "device",
      "device",
    ]);
  });
});

test("dropped records that belong to no known kernel are counted too", () => {
  const bytes = readFileSync(writeTrace({ launches: [{ streams: [{ exit: 5 }], dropped: 2 }] }));
  const [done, closing] = [{}, { dropped: 3 }].map((more) =>
    Buffer.concat(encodeChunk("DONE", { unmatched: 0, ...more })),
  );
  const trace = scratchFile("dropped.kct", Buffer.concat([bytes.subarray(0, -done.length), closing]));
  expect(analyse(trace).defects.dropped).toBe(5);
  expect(csvOf(trace).warnings).toMatchObject([
    { message: expect.stringContaining("5 records found no room") },
  ]);
});

test("a rank whose host is unknown is named by its number", () => {
  const trace = writeTrace({ launches: [[{ exit: 5 }]], program: { rank: 2 } });
  expect(csvOf(trace).bases).toMatchObject([{ title: "rank 2: device" }]);
});

describe("CSV", () => {
  test("has numbers even for times whose last digits a double cannot hold", () => {
    const streams = Array.from({ length: 500 }, (_, group) => ({ group, cycles: 2 ** 31 - 1 - group }));
    const { rows } = csvOf(writeTrace({ steady: null, cycle: {}, launches: [{ cycleShift: 32, streams }] }));
    expect(rows.map((row) => Number(row.duration_ns) / 2 ** 32)).toEqual(
      streams.map(({ cycles }) => expect.closeTo(cycles, 3)),
    );
  });

  test("has a row for each work-group and each zone", () => {
    const { rows } = csvOf(traceWith(["a"], [{ node: 0, begin: 3, end: 10 }], {}, { cycle: { hertz: 1e9 } }));
    expect(pick(rows, "type", "name", "x", "sub_group", "start_ns", "duration_ns", "duration_ticks")).toEqual(
      ["group|kernel|0||0|2000|", "zone|a|0|0|3|7|"],
    );
  });

  test("adds up to the report", () => {
    const { rows } = csvOf(fixture);
    const [kernel] = analyse(fixture).kernels;
    expect(rows.filter(({ type }) => type === "group")).toHaveLength(kernel.groups);
    expect(kernel.zones.length).toBeGreaterThan(1);
    for (const { name, count, totalNs } of kernel.zones) {
      const sum = (column) =>
        rows.reduce((total, row) => total + (row.name === name ? Number(row[column]) : 0), 0);
      expect(sum("count")).toBe(count);
      // Cells have three decimals.
      expect(Math.abs(sum("duration_ns") - totalNs)).toBeLessThan(0.0005 * count);
    }
  });

  test("keeps 32 ns between readings near 1.8e18", () => {
    expect(pick(csvOf(late).rows, "launch_start_ns", "start_ns")).toEqual(["0|0", "0|32", "64|0", "64|32"]);
  });

  test("leaves empty what is not known", () => {
    const [row] = csvOf(unshared).rows;
    expect(
      pick([row], "time_base", "launch_start_ns", "duration_ns", "start_ticks", "duration_ticks"),
    ).toEqual(["none||||300"]);
  });

  test("has no cell that a spreadsheet would run, or a terminal obey", () => {
    const { rows, text } = csvOf(hostile.map((name) => writeTrace({ name, launches: [[{ exit: 5 }]] })));
    expect(rows.map(({ kernel }) => kernel)).toEqual([
      `'${hostile[0]}`,
      "\\u001b[2J,\\u000a@x",
      "a;'-1",
      "' +1",
      hostile[4],
    ]);
    expect(text.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  });
});

describe("the command", () => {
  test("takes the format from the name, and says which time base it has", () => {
    const output = scratchFile("trace.json");
    const { status, stdout, stderr } = kclock(["export", late, "-o", output]);
    expect([status, stdout]).toEqual([0, ""]);
    expect(stderr).toBe(
      `Time base of device: the device's own time, from its first launch\n${output}: 10 slices\n`,
    );
    expect(JSON.parse(readFileSync(output, "utf8")).traceEvents.filter(({ ph }) => ph === "X")).toHaveLength(
      10,
    );
  });

  test("writes standard output for a reader that is slow, or leaves", () => {
    const large = writeTrace({
      launches: [Array.from({ length: 5000 }, (_, group) => ({ group, exit: 9 }))],
    });
    const piped = (reader) =>
      succeed([
        "bash",
        "-o",
        "pipefail",
        "-c",
        `"$0" "$1" export "$2" --format csv -o - | ${reader}`,
        process.execPath,
        bin,
        large,
      ]).stdout;
    expect(piped("(sleep 1; wc -l)")).toBe("5001\n");
    expect(piped("head -c 4")).toBe("type");
  });

  test("gives a large file, which a second thread writes, the same bytes; or fails and leaves nothing", () => {
    const streams = Array.from({ length: 20_000 }, (_, group) => ({ group, exit: 9 }));
    // The long name does not fit the second thread's buffers.
    const traces = [1000, 1000, 300_000, 1000].map((length) =>
      writeTrace({ name: "k".repeat(length), launches: [streams.slice(0, 2e7 / length)] }),
    );
    const inShell = (line) =>
      execute(["bash", "-c", line, process.execPath, bin, "export", "--format", "csv", ...traces], {
        cwd: scratch(),
      });
    expect(inShell('"$0" "$@" -o file && "$0" "$@" -o - | cmp - file; echo $?; rm file').stdout).toBe("0\n");
    expect(inShell('trap "" XFSZ; ulimit -f 140000; "$0" "$@" -o file; echo $?; ls')).toMatchObject({
      stdout: "2\n",
      stderr: expect.stringContaining("file too large"),
    });
  });

  test("leaves nothing behind when it is interrupted, and ends by the signal", () => {
    const cwd = scratch();
    writeFileSync(join(cwd, "old.csv"), "kept");
    const script = `
      import { exportTraces } from ${JSON.stringify(join(root, "dist/index.js"))};
      const onProgress = () => {
        process.kill(process.pid, "SIGINT");
        for (;;);
      };
      exportTraces(${JSON.stringify(fixture)}, "old.csv", { onProgress });`;
    const { signal } = spawnSync(process.execPath, ["--input-type=module", "-e", script], {
      cwd,
      timeout: 60_000,
    });
    expect([signal, readdirSync(cwd), readFileSync(join(cwd, "old.csv"), "utf8")]).toEqual([
      "SIGINT",
      ["old.csv"],
      "kept",
    ]);
  });

  test("without a trace's name, reads those of all ranks", () => {
    const cwd = scratch();
    for (const rank of [10, 2])
      writeTrace({ launches: [[{ exit: 5 }]], file: join(cwd, `trace-${rank}.kct`) });
    expect(kclock(["export", "--format", "csv", "-o", "-"], { cwd }).stdout.match(/trace-\d+/g)).toEqual([
      "trace-2",
      "trace-10",
    ]);
  });

  test("refuses bad input, and harms no file", () => {
    const bytes = readFileSync(fixture);
    const [trace, output] = [scratchFile("copy.kct", bytes), scratchFile("old.csv", "kept")];
    expect(refusal(["export", trace, "--format", "csv", "-o", trace])).toContain("would replace its trace");
    expect(refusal(["export", trace, "-o", "out.txt"])).toContain("implies no format");
    expect(refusal(["export", "missing.kct", "-o", output])).toContain("cannot read the trace");
    expect(refusal(["export", trace, "--format", "csv", "-o", "/dev/full"])).toContain("no space left");
    expect(readFileSync(trace)).toEqual(bytes);
    writeFileSync(
      trace,
      bytes.map((byte, at) => (at === bytes.length - 100 ? ~byte : byte)),
    );
    expect(refusal(["export", trace, "-o", output])).toContain("damaged");
    expect([readdirSync(dirname(output)), readFileSync(output, "utf8")]).toEqual([["old.csv"], "kept"]);
  });

  test("exports a cut-off trace up to its last whole launch", () => {
    const output = scratchFile("cut.csv");
    const exported = exportTraces(scratchFile("cut.kct", readFileSync(late).subarray(0, -60)), output);
    expect([exported.count, codesOf(exported), existsSync(output)]).toEqual([2, ["truncated"], true]);
  });
});
