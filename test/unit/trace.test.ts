import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { analyse, formatReport, KclockError } from "../../src/index.ts";
import { checksum } from "../../src/trace/checksum.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { bin, kclock, refusal, reportOf, scratch, scratchFile, succeed } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

const fixture = join(root, "test/fixtures/v1.kct");
const small = () => readFileSync(writeTrace({ launches: [[{ exit: 10 }], [{ exit: 20 }]] }));

/** Where the file's header and each chunk end, found as the format's page describes. */
function boundaries(bytes) {
  const ends = [12];
  for (let at = 12; at < bytes.length; ends.push(at))
    at += 24 + bytes.readUInt32LE(at + 4) + bytes.readUInt32LE(at + 8);
  return ends;
}

describe("the version 1 fixture", () => {
  // Its files hold what was reported before findings had costs. All of that must hold, and the costs come on top.
  const withoutCosts = (report) => ({
    ...report,
    kernels: report.kernels.map((kernel) => ({
      ...kernel,
      findings: kernel.findings.filter(({ kind }) => kind !== "cost"),
    })),
  });

  test("has costs, since its four middle tiles are slow in all five launches", () => {
    const [imbalance, tail] = analyse(fixture).kernels[0].findings;
    expect([imbalance.code, tail.code]).toEqual(["imbalance", "tail"]);
    expect(imbalance.evidence.groups.map(({ id }) => id.join()).sort()).toEqual([
      "2,1,0",
      "2,2,0",
      "3,1,0",
      "3,2,0",
    ]);
  });

  test("opens whole, with every field that was ever reported for it", () => {
    expect(withoutCosts(reportOf(fixture))).toMatchObject(
      JSON.parse(readFileSync(join(root, "test/fixtures/v1.json"), "utf8")),
    );
  });

  test("reads so in a terminal", async () => {
    await expect(formatReport(withoutCosts(analyse(fixture)))).toMatchFileSnapshot("../fixtures/v1.txt");
  });

  test("opens from a pipe", () => {
    const script = 'cat "$2" | "$0" "$1" report --json /dev/stdin';
    expect(JSON.parse(succeed(["sh", "-c", script, process.execPath, bin, fixture]).stdout)).toEqual(
      reportOf(fixture),
    );
  });
});

// The values are the content checksums of `lz4`, which are XXH32 with seed 0.
test.for([
  [0, 0x02cc5d05],
  [12, 0xf0f1b5f2],
  [16, 0xf554c5e7],
  [108, 0x34bd6d37],
])("the checksum of %i bytes is XXH32's", ([length, expected]) => {
  expect(checksum(Uint8Array.from({ length }, (_, index) => 255 - index))).toBe(expected);
});

test("a trace cut at any byte opens up to its last whole chunk, with a warning", () => {
  const bytes = small();
  const ends = boundaries(bytes);
  const file = scratchFile("cut.kct");
  for (let length = 1; length < bytes.length; length++) {
    writeFileSync(file, bytes.subarray(0, length));
    const { kernels, defects, warnings } = analyse(file);
    const whole = ends.filter((end) => end <= length);
    expect(defects.truncatedBytes).toBe(length - (whole.at(-1) ?? 0));
    expect(kernels[0]?.launches ?? 0).toBe(Math.max(whole.length - 3, 0));
    expect(warnings.map(({ code }) => code)).toEqual(["truncated"]);
  }
});

test("a flipped bit anywhere is refused, at the start of its chunk", () => {
  const bytes = small();
  const ends = boundaries(bytes);
  const file = scratchFile("flipped.kct");
  for (let at = 0; at < bytes.length; at++) {
    writeFileSync(
      file,
      bytes.map((byte, index) => (index === at ? byte ^ (1 << (at % 8)) : byte)),
    );
    const byteOffset = ends.findLast((end) => end <= at) ?? (at < 8 ? 0 : 8);
    expect(() => analyse(file)).toThrow(
      expect.objectContaining({ diagnostic: expect.objectContaining({ place: { file, byteOffset } }) }),
    );
  }
});

test.for([
  [
    "a launch of no kernel",
    "LNCH",
    {
      kernel: 9,
      plain: false,
      grid: [1, 1, 1],
      anchors: null,
      serialised: false,
      ambiguous: false,
      dropped: 0,
      streams: 0,
      zones: 0,
    },
  ],
  [
    "a launch without its records",
    "LNCH",
    {
      kernel: 0,
      plain: false,
      grid: [1, 1, 1],
      anchors: null,
      serialised: false,
      ambiguous: false,
      dropped: 0,
      streams: 1e9,
      zones: 0,
    },
  ],
  ["a field of the wrong type", "SKIP", { kernel: 1, reason: "" }],
])("%s is damage, even under a good checksum", ([, type, content]) => {
  const file = scratchFile("bad.kct", Buffer.concat([small(), ...encodeChunk(type, content)]));
  expect(() => analyse(file)).toThrow(KclockError);
});

test("a large trace is opened, cut off and refused just the same", () => {
  const launch = Array.from({ length: 20_000 }, (_, group) => ({ group, exit: 10 }));
  const one = readFileSync(writeTrace({ launches: [launch] }));
  const [start, end] = boundaries(one).slice(2);
  const bytes = Buffer.concat([
    one.subarray(0, start),
    ...Array(80).fill(one.subarray(start, end)),
    one.subarray(end),
  ]);
  const file = scratchFile("large.kct", bytes);
  expect(analyse(file)).toMatchObject({ kernels: [{ groups: 80 * 20_000 }], warnings: [] });
  const lastChunk = start + 79 * (end - start);
  writeFileSync(file, bytes.subarray(0, lastChunk + 500));
  expect(analyse(file)).toMatchObject({ kernels: [{ launches: 79 }], defects: { truncatedBytes: 500 } });
  bytes[lastChunk + 500] ^= 1;
  writeFileSync(file, bytes);
  expect(() => analyse(file)).toThrow(`byte ${lastChunk}`);
});

test("a chunk of an unknown type is passed over", () => {
  const file = scratchFile("later.kct", Buffer.concat([small(), ...encodeChunk("XTRA", { anything: 1 })]));
  expect(analyse(file)).toMatchObject({ kernels: [{ launches: 2 }], warnings: [] });
});

describe("`kclock report`", () => {
  test("warns of a cut-off trace and succeeds", () => {
    const { status, stdout, stderr } = kclock([
      "report",
      "--json",
      scratchFile("cut.kct", small().subarray(0, -50)),
    ]);
    expect([status, JSON.parse(stdout).kernels[0].launches]).toEqual([0, 1]);
    expect(stderr).toMatch(/^warning: .*\s+cut\s+off/s);
  });

  test("gives a remedy for damage that works", () => {
    const bytes = small();
    bytes[bytes.length - 50] ^= 1;
    const [, length] = /head -c (\d+)/.exec(refusal(["report", scratchFile("bad.kct", bytes)]));
    expect(reportOf(scratchFile("start.kct", bytes.subarray(0, Number(length)))).kernels[0].launches).toBe(1);
  });

  test.for([
    ["a missing file", () => [], "trace.kct\n  help: give the path of a trace"],
    ["a directory", () => [scratch()], "cannot read the trace"],
    ["an empty file", () => [scratchFile("empty.kct", "")], "the file is empty"],
    ["another kind of file", () => [join(root, "package.json")], "not a kclock trace"],
    ["a later version", () => [scratchFile("v3.kct", small().fill(3, 8, 9))], "format version 3"],
  ])("refuses %s", ([, files, message]) => {
    expect(refusal(["report", ...files()])).toContain(message);
  });

  test("shows names as text, in the terminal and in JSON", () => {
    const name = "a\x1b]0;title\x07\x9b31m\nb\u202e";
    const trace = writeTrace({ name, zones: [name], launches: [[{ exit: 10, zones: [[5, 0]] }]] });
    for (const options of [[], ["--json"]])
      expect(kclock(["report", trace, ...options]).stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    expect(reportOf(trace).kernels[0].name).toBe(name);
  });
});
