import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { analyse } from "../../src/analysis/analyse.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { scratchFile } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";
import { csvOf } from "../support/viewers/exports.ts";
import { epoch, hostile, late, onHost, traceWith, unshared } from "../support/viewers/odd-traces.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const pick = (rows, ...names) => rows.map((row) => names.map((name) => row[name]).join("|"));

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
    expect([loose, contrary, late()].map((trace) => startsOf(trace).kind)).toEqual([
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
    expect(pick(csvOf(late()).rows, "launch_start_ns", "start_ns")).toEqual(["0|0", "0|32", "64|0", "64|32"]);
  });

  test("leaves empty what is not known", () => {
    const [row] = csvOf(unshared()).rows;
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
