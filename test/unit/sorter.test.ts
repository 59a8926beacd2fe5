import { expect, test } from "vitest";
import { RingSorter } from "../../src/capture/launches/sorter.ts";
import { streamRecord, zoneRecord } from "../support/traces.ts";

const bytesOf = (records) => new Uint8Array(Uint32Array.from(records.flat()).buffer);
const launch = (name, kernel, begin, end, more = {}) => ({
  name,
  kernel,
  begin,
  end,
  streamSlots: 3,
  everyGroup: 1,
  base: [0, 0, 0],
  grid: [9, 1, 1],
  ...more,
});
const freeSlot = [0, 0, 0, 0];

function released(sorter, position) {
  const launches = {};
  for (const { launch, records, isAmbiguous } of sorter.release({ position })) {
    launches[launch.name] = { words: [...records.streams, ...records.zones], isAmbiguous };
  }
  return launches;
}

test("interleaved launches of two kernels each get their own records, without the free slots", () => {
  const [a0, a1, b] = [
    streamRecord({ group: 0 }),
    streamRecord({ group: 1 }),
    streamRecord({ kernel: 1, zones: [[1, 2]] }),
  ];
  const zone = zoneRecord({ kernel: 1, end: 5 });
  const sorter = new RingSorter();
  sorter.announce(launch("a", 0, 0, 12), {});
  sorter.announce(launch("b", 1, 3, 12, { streamSlots: 4 }), {});
  sorter.receive(0, bytesOf([a0, b, zone, freeSlot, a1]));
  expect(released(sorter, 12)).toEqual({
    a: { words: [...a0, ...a1], isAmbiguous: false },
    b: { words: [...b, ...zone], isAmbiguous: false },
  });
  expect(sorter.unmatched).toBe(0);
});

test("one kernel on two queues: a work-group's sub-groups stay together, however they left", () => {
  const stream = (subGroup, entry, exit) => streamRecord({ subGroup, of: 2, entry, exit });
  const early = [stream(0, 100, 200), stream(1, 101, 900)];
  const late = [stream(0, 500, 600), stream(1, 501, 601)];
  const sorter = new RingSorter();
  sorter.announce(launch("quick", 0, 0, 9), {});
  sorter.announce(launch("slow", 0, 0, 12), {});
  sorter.receive(0, bytesOf([early[0], ...late]));
  expect(released(sorter, 9)).toEqual({});
  sorter.receive(9, bytesOf([early[1]]));
  expect(released(sorter, 12)).toEqual({
    quick: { words: late.flat(), isAmbiguous: true },
    slow: { words: early.flat(), isAmbiguous: true },
  });
});

test("one kernel on two queues: runs that swapped their streams are still both kept", () => {
  const stream = (subGroup, entry) => streamRecord({ subGroup, of: 2, entry, exit: 900 });
  const sorter = new RingSorter();
  sorter.announce(launch("first", 0, 0, 6), {});
  sorter.announce(launch("second", 0, 0, 12), {});
  sorter.receive(0, bytesOf([stream(0, 100), stream(1, 103), stream(0, 101), stream(1, 102)]));
  expect(Object.values(released(sorter, 12)).map(({ words }) => words.length)).toEqual([24, 24]);
  expect(sorter.unmatched).toBe(0);
});

test("an unwanted launch that recorded only its end takes nothing from its wanted rival", () => {
  const sorter = new RingSorter();
  sorter.announce(launch("idle", 0, 0, 6, { hasGaps: true, isWanted: false }), { wasSwitched: true });
  sorter.announce(launch("wanted", 0, 0, 9, { isWanted: true }), {});
  const [first, second] = [0, 1].map((group) => streamRecord({ group }));
  sorter.receive(0, bytesOf([first, second, second]));
  expect([released(sorter, 9).wanted.words, sorter.unmatched]).toEqual([[...first, ...second], 0]);
});

test("a launch whose probes another queue switched off is ambiguous, though that one has no records", () => {
  const sorter = new RingSorter();
  sorter.announce(launch("cut", 0, 0, 3, { hasGaps: true, isWanted: true }), { wasSwitched: true });
  const record = streamRecord({ of: 2 });
  sorter.receive(0, bytesOf([record]));
  expect(released(sorter, 3)).toEqual({ cut: { words: record, isAmbiguous: true } });
});

test("a record that no launch owns is counted", () => {
  const sorter = new RingSorter();
  sorter.announce(launch("a", 0, 0, 6), {});
  sorter.receive(0, bytesOf([streamRecord({}), streamRecord({ kernel: 5 })]));
  expect(released(sorter, 6).a.words).toHaveLength(12);
  expect(sorter.unmatched).toBe(1);
});

test("positions may wrap at 2^32", () => {
  const sorter = new RingSorter();
  sorter.start = 2 ** 32 - 2;
  sorter.announce(launch("a", 0, 2 ** 32 - 2, 1), {});
  const record = streamRecord({ exit: 7 });
  sorter.receive(2 ** 32 - 2, bytesOf([record.slice(0, 8)]));
  sorter.receive(0, bytesOf([record.slice(8)]));
  expect(released(sorter, 1).a.words).toEqual(record);
});
