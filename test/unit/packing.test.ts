/** Records as version 2 of the format packs them. */

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { analyse } from "../../src/index.ts";
import { pack, unpack } from "../../src/trace/packing.ts";
import { readTrace } from "../../src/trace/reader.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { reportOf, scratchFile } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

const fixture = (name) => join(root, "test/fixtures", name);
const bytesOf = ({ buffer, byteOffset, byteLength }) => Buffer.from(buffer, byteOffset, byteLength);

test("the fixture of version 2, which has the recording of version 1, gives the same report", () => {
  expect(readFileSync(fixture("v2.kct"), "latin1")).toContain("columnBytes");
  expect(reportOf(fixture("v2.kct"))).toEqual(reportOf(fixture("v1.kct")));
});

test("any records come back as they were, into memory that held others", () => {
  const table = (rowWords) =>
    fc
      .tuple(fc.constantFrom(0, 1, 200, 2047, 2048, 2049, 5000), fc.integer(), fc.infiniteStream(fc.nat(32)))
      .map(([rows, seed, spreads]) => {
        const bits = [...spreads.take(rowWords)];
        const words = new Uint32Array(rows * rowWords);
        for (let at = 0; at < words.length; at++) {
          seed = Math.imul(seed, 1664525) + 1013904223;
          const spread = bits[at % rowWords];
          words[at] = (words[at - rowWords] ?? seed) + (spread < 8 ? 0 : seed >> (32 - spread));
        }
        return words;
      });
  const launches = fc
    .constantFrom(12, 16, 28)
    .chain((size) => fc.tuple(fc.constant(size), table(size), table(4)));
  fc.assert(
    fc.property(launches, ([size, streams, zones]) => {
      const packed = pack({ streams, zones }, size);
      fc.pre(packed !== undefined);
      const back = { streams: streams.map((word) => ~word), zones: zones.map((word) => ~word) };
      expect(unpack(packed, back, size)).toBe(true);
      expect(bytesOf(back.streams).equals(bytesOf(streams))).toBe(true);
      expect(bytesOf(back.zones).equals(bytesOf(zones))).toBe(true);
    }),
    { numRuns: 60 },
  );
});

test("the columns are those that the manual describes", () => {
  const rows = 128;
  const zones = Uint32Array.from({ length: 4 * rows }, (_, at) => {
    const row = at >> 2;
    return [0, 1000 - row, row, row + 3][at % 4];
  });
  const { body, columnBytes } = pack({ streams: new Uint32Array(), zones }, 12);
  const plane = (first, others) => [first, ...Array(rows - 1).fill(others)];
  const expected = [
    [0],
    [2, ...plane(2000 & 255, 1), ...plane(2000 >> 8, 0)],
    [1, ...plane(0, 2)],
    [1, ...plane(6, 6)],
  ].flat();
  expect([columnBytes, [...inflateRawSync(body)]]).toEqual([expected.length, expected]);
});

const launchOf = (groups, first = 0) =>
  Array.from({ length: groups }, (_, group) => ({
    group,
    entry: 90 * group,
    exit: 90 * group + first + (group % 7),
  }));

test("a launch of even work-groups takes less than a tenth of its records' size", () => {
  expect(statSync(writeTrace({ launches: [launchOf(5000)] })).size).toBeLessThan((5000 * 48) / 10);
});

/** A launch with these columns, under good checksums. */
function chunkWith(streams, columns, { columnBytes = columns.length, bodyWords = 1024 } = {}) {
  const body = new Uint32Array(bodyWords);
  bytesOf(body).set(deflateRawSync(Uint8Array.from(columns)));
  const counts = { kernel: 0, dropped: 0, streams, zones: 0, columnBytes };
  const launch = { plain: false, grid: [1, 1, 1], anchors: null, serialised: false, ambiguous: false };
  return Buffer.concat(encodeChunk("LNCH", { ...launch, ...counts }, body));
}

const unchanging = (count) => Array(count).fill(0);
const start = () => readFileSync(writeTrace({ launches: [] }));

test("a launch that is written by hand opens", () => {
  const file = scratchFile("good.kct", Buffer.concat([start(), chunkWith(100, unchanging(12))]));
  expect(analyse(file).kernels).toMatchObject([{ streams: 100 }]);
});

test.for([
  ["too few columns", chunkWith(100, unchanging(11))],
  ["too many", chunkWith(100, unchanging(13))],
  ["a column that is cut off", chunkWith(100, [...unchanging(11), 1, 0])],
  ["a column of five bytes", chunkWith(1, [...unchanging(11), 5, ...unchanging(5)])],
  ["columns shorter than it says", chunkWith(100, unchanging(12), { columnBytes: 13 })],
  ["columns longer than it says", chunkWith(100, unchanging(12), { columnBytes: 11 })],
  ["no columns", chunkWith(100, [])],
  ["a few bytes that ask for a gigabyte", chunkWith(2048 * 10_000, unchanging(120_000))],
])("a launch with %s is damage", ([, chunk]) => {
  const file = scratchFile("bad.kct", Buffer.concat([start(), chunk]));
  expect(() => analyse(file)).toThrow("a launch's records do not match its counts");
});

test("a long trace gives each launch its own records, up to the damage", () => {
  const [groups, kinds, rounds] = [20_000, 3, 150];
  const three = readFileSync(writeTrace({ launches: [1, 2, 3].map((first) => launchOf(groups, first)) }));
  const [from, to] = ["LNCH", "DONE"].map((type) => three.indexOf(type));
  const launches = Array(rounds).fill(three.subarray(from, to));
  const flipped = Buffer.from(launches[0]).fill(1, 30, 31);
  for (const [bad, message] of [
    [chunkWith(groups, unchanging(7)), "do not match"],
    [flipped, "checksum"],
  ]) {
    const file = scratchFile(
      "long.kct",
      Buffer.concat([three.subarray(0, from), ...launches, bad, launches[0]]),
    );
    const exits = [];
    expect(() => {
      for (const { type, records } of readTrace(file))
        if (type === "launch") exits.push([records.streams[8], records.streams.at(-4) - 90 * (groups - 1)]);
    }).toThrow(message);
    expect(exits).toEqual(
      Array.from({ length: kinds * rounds }, (_, index) => Array(2).fill((index % kinds) + 1)),
    );
  }
});

test("small launches between large ones keep their own records, and their places", () => {
  const sizes = [3000, 1, 2, 3000, 3, 3000, 3000, 3000, ...Array(70).fill(4), 3000, 5];
  const trace = writeTrace({ launches: sizes.map((groups, index) => launchOf(groups, index)) });
  const seen = [];
  for (const { type, launch, records } of readTrace(trace))
    seen.push(type === "launch" ? [launch.streams, records.streams[8]] : type);
  expect(seen).toEqual(["device", ...sizes.map((groups, index) => [groups, index]), "end"]);
});
