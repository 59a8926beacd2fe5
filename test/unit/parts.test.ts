/** How the host joins the parts in which probes write overlapping visits and payloads. */

import { expect, test } from "vitest";
import { joinParts } from "../../src/capture/launches/parts.ts";
import {
  detailOf,
  detailOfPart,
  kindOf,
  Part,
  RecordKind,
  Stream,
  streamWords,
  tagOf,
} from "../../src/records/layout.ts";

/** Each record is `PART BEGIN END`, of one stream and node. `visits` is the count in the stream's record. */
function joined(texts: string[], { visits = 0, hasGaps = false } = {}) {
  const [id, node] = [9, 1];
  const streams = new Uint32Array(streamWords(2));
  streams[Stream.id] = id;
  streams[Stream.counters + 2 * node] = visits;
  const zones = Uint32Array.from(
    texts.flatMap((text) => {
      const [part, begin, end = 0] = text.split(" ");
      const kind = part === "extension" ? RecordKind.zoneExtension : RecordKind.zone;
      return [tagOf(kind, 3, detailOfPart(Part[part] ?? Part.whole, node)), id, begin, end].map(Number);
    }),
  );
  const { records, unjoined } = joinParts({ streams, zones }, streams.length / 4, hasGaps);
  const found = [];
  for (let at = 0; at < records.zones.length; at += 4) {
    const [tag, second, begin, end] = records.zones.subarray(at);
    if (kindOf(tag) === RecordKind.free) found.push(`${found.pop()} with ${second}`);
    else if (detailOf(tag) === node && second === id) found.push(`${begin}-${end}`);
  }
  return unjoined > 0 ? { found, unjoined } : found;
}

test("a closing ends the oldest opening, which keeps its payload", () => {
  const parts = ["payload 1 70", "opening 1", "payload 2 71", "opening 2", "closing 5", "closing 8"];
  expect(joined(parts)).toEqual(["1-5 with 70", "2-8 with 71"]);
});

test("each lane's parts pair among themselves, however their records lie", () => {
  expect(joined(["opening 100 0", "opening 10 5", "closing 20 5", "closing 110 0"])).toEqual([
    "10-20",
    "100-110",
  ]);
});

test("the closing at a lane's exit ends all that it holds", () => {
  expect(joined(["opening 1", "opening 2", "opening 3", "closing 4", "closing 9"])).toEqual([
    "1-4",
    "2-9",
    "3-9",
  ]);
});

test("times that wrap pair in the order of their records", () => {
  expect(joined(["opening 4294967290", "opening 3", "closing 5", "closing 7"])).toEqual([
    "4294967290-5",
    "3-7",
  ]);
});

test("visits that a coarse clock sees begin together keep their own payloads", () => {
  expect(joined(["payload 1 70", "whole 1 1", "whole 1 1", "payload 1 72", "whole 1 2"])).toEqual([
    "1-1 with 70",
    "1-1",
    "1-2 with 72",
  ]);
});

test("a payload goes to its visit and not to an extension, nor to a later visit if its own was dropped", () => {
  expect(joined(["payload 1 70", "extension 1 4", "whole 1 3", "payload 5 71", "whole 8 9"])).toEqual([
    "1-4",
    "1-3 with 70",
    "8-9",
  ]);
});

test("after a drop, a zone's visits stay only if none of their parts is missing", () => {
  const parts = ["opening 1", "opening 2", "closing 5", "closing 8"];
  expect(joined(parts, { visits: 2, hasGaps: true })).toEqual(["1-5", "2-8"]);
  expect(joined(parts.toSpliced(2, 1), { visits: 2, hasGaps: true })).toEqual({ found: [], unjoined: 2 });
  expect(joined(parts.slice(1), { visits: 2, hasGaps: true })).toEqual({ found: [], unjoined: 1 });
});
