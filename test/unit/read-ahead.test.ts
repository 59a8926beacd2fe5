/** A large trace is begun by one thread and handed over to another. These wait for that, however busy the machine. */

import { appendFileSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { readTrace } from "../../src/trace/reader.ts";
import { encodeChunk } from "../../src/trace/writer.ts";
import { scratchFile } from "../support/tools.ts";
import { writeTrace } from "../support/traces.ts";

const [launches, streams] = [700, 2000];

function launchChunk(number) {
  const facts = { kernel: 0, plain: false, grid: [streams, 1, 1], anchors: null, dropped: 0, zones: 0 };
  const records = { streams: new Uint32Array(12 * streams).fill(number), zones: new Uint32Array() };
  return Buffer.concat(
    encodeChunk("LNCH", { ...facts, serialised: false, ambiguous: false, streams }, records),
  );
}

/** Fills `numbers` from the launches' last words, and gives the last event. */
function readInto(numbers, file) {
  let isHandedOver = false;
  for (const event of readTrace(file)) {
    if (event.type === "end") return { ...event, isHandedOver };
    if (event.type !== "launch") continue;
    numbers.push(event.records.streams.at(-1));
    isHandedOver = event.records.streams.buffer instanceof SharedArrayBuffer;
    if (!isHandedOver) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  }
}

test("the second thread gives each launch once, and finds damage and a cut", () => {
  const file = scratchFile("large.kct", readFileSync(writeTrace({ launches: [] })));
  onTestFinished(() => rmSync(file));
  const all = [...Array(launches).keys()];
  for (const number of all) appendFileSync(file, launchChunk(number));
  const { size } = statSync(file);
  const [beforeDamage, beforeCut] = [[], []];

  appendFileSync(file, launchChunk(launches).fill(1, 5000, 5001));
  expect(() => readInto(beforeDamage, file)).toThrow(`fails its checksum (${file}, byte ${size})`);
  truncateSync(file, size + 6000);
  expect(readInto(beforeCut, file)).toMatchObject({ isHandedOver: true, truncatedBytes: 6000 });
  expect([beforeDamage, beforeCut]).toEqual([all, all]);
});
