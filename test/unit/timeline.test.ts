import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analyse } from "../../src/analysis/analyse.ts";
import { LaunchPlacer } from "../../src/analysis/timeline/launches.ts";
import { RecordKind } from "../../src/records/layout.ts";
import { readTrace } from "../../src/trace/reader.ts";
import { writeTrace } from "../support/traces.ts";

const rowsOf = ({ length, ...columns }) =>
  Array.from({ length }, (_, row) =>
    Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, column[row]])),
  );

function launchesOf(file) {
  const placer = new LaunchPlacer();
  const launches = [];
  for (const event of readTrace(file)) {
    if (event.type !== "launch") continue;
    const { timeline, ...place } = placer.place(event);
    const [groups, streams, zones] = [timeline.groups, timeline.streams, timeline.zones].map(rowsOf);
    launches.push({ ...timeline, ...place, groups, streams, zones });
  }
  return launches;
}

const launchOf = (description) => launchesOf(writeTrace(description))[0];
const pick = (rows, ...names) => rows.map((row) => names.map((name) => row[name]).join(" "));
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** One stream of 1,000 ns with these visits. */
function zonesOf(zones, visits, more = {}) {
  const streams = [{ exit: 1000, zones: zones.map(() => [0, 0]) }];
  return launchOf({ zones, launches: [{ streams, visits }], ...more }).zones;
}

describe("work-groups", () => {
  test("are placed across a wrap of the clock, and packed into the fewest lanes", () => {
    const at = (ns) => (2 ** 32 - 500 + ns) % 2 ** 32;
    const life = (group, from, to) => ({ group, entry: at(from), exit: at(to), cycles: to - from });
    const { groups, span } = launchOf({
      steady: { bits: 32 },
      launches: [[life(1, 100, 400), life(2, 400, 700), life(0, 0, 900), life(3, 700, 1000)]],
    });
    expect(pick(groups, "x", "start", "duration", "lane")).toEqual([
      "0 0 900 0",
      "1 100 300 1",
      "2 400 300 1",
      "3 700 300 1",
    ]);
    expect(span).toBe(1000);
  });

  test("that follow each other in a tail stay in one lane", () => {
    const lives = [
      [0, 100],
      [0, 200],
      [210, 300],
      [310, 400],
    ];
    const { groups } = launchOf({
      launches: [lives.map(([entry, exit], group) => ({ group, entry, exit }))],
    });
    expect(pick(groups, "lane")).toEqual(["0", "1", "1", "1"]);
  });

  test("without a shared clock lie end to end, and say so", () => {
    const { groups, isPlaced } = launchOf({
      steady: null,
      cycle: {},
      launches: [[300, 200].map((cycles, group) => ({ group, cycles }))],
    });
    expect([isPlaced, ...pick(groups, "start", "duration", "lane")]).toEqual([false, "0 300 0", "300 200 0"]);
  });

  test("that lost a stream are marked", () => {
    const stream = (group, subGroup) => ({ group, subGroup, of: 2, exit: 500 });
    const streams = [stream(0, 1), stream(1, 0), stream(0, 0)];
    const launch = launchOf({ launches: [{ streams, dropped: 1 }] });
    expect(pick(launch.groups, "x", "isWhole")).toEqual(["0 1", "1 0"]);
    expect(pick(launch.streams, "group", "subGroup")).toEqual(["0 0", "0 1", "1 0"]);
  });
});

describe("zones", () => {
  test("come before those inside them, also where their edges tie", () => {
    const visits = [
      { node: 1, begin: 0, end: 100 },
      { node: 1, begin: 100, end: 200 },
      { node: 1, begin: 200, end: 200 },
      { node: 0, begin: 0, end: 200 },
    ];
    expect(pick(zonesOf(["outer", "outer/inner"], visits), "node", "start", "end", "depth")).toEqual([
      "0 0 200 0",
      "1 0 100 1",
      "1 100 200 1",
      "1 200 200 1",
    ]);
  });

  test("last until their last lane leaves, and one that then crosses another gets a track of its own", () => {
    const visits = [
      { node: 0, begin: 0, end: 100 },
      { node: 1, begin: 150, end: 400 },
      { node: 0, begin: 0, end: 300, kind: RecordKind.zoneExtension },
    ];
    expect(pick(zonesOf(["a!", "b"], visits), "start", "end", "track")).toEqual(["0 300 0", "150 400 1"]);
  });

  test("keep their marks and payloads, and those that overlap never nest", () => {
    const site = (name, kind) => ({ name, kind, file: null, line: null });
    const about = {
      sites: [site("copy", "zone"), site("ready", "mark")],
      nodes: [
        { site: 0, parent: -1, overlaps: true },
        { site: 1, parent: -1 },
      ],
    };
    const payload = (value) => ({ kind: RecordKind.free, node: 1, stream: value });
    const visits = [
      ...[{ node: 0, begin: 20, end: 50 }, payload(0)],
      { node: 1, begin: 60, end: 60 },
      ...[{ node: 0, begin: 10, end: 90 }, payload(2 ** 32 - 1)],
    ];
    expect(pick(zonesOf(["copy", "ready"], visits, { about }), "node", "start", "track", "payload")).toEqual([
      "0 10 1 4294967295",
      "0 20 2 0",
      "1 60 0 NaN",
    ]);
  });

  test("in a stream that outlasts a 20-bit counter keep their order", () => {
    const begins = [100_000, 800_000, 1_040_000, 1_500_000, 2_200_000];
    const visits = begins.map((begin) => ({ begin: begin % 2 ** 20, end: (begin + 20_000) % 2 ** 20 }));
    const streams = [{ exit: 2_500_000, zones: [[5, 100_000]] }];
    const { zones } = launchOf({ cycle: { bits: 20 }, zones: ["a"], launches: [{ streams, visits }] });
    expect(pick(zones, "start", "end")).toEqual(begins.map((begin) => `${begin} ${begin + 20_000}`));
  });

  test("without their stream are counted", () => {
    const launches = [{ streams: [{ exit: 10, zones: [[0, 0]] }], visits: [{ stream: 7, end: 5 }] }];
    expect(launchOf({ zones: ["a"], launches })).toMatchObject({ zones: [], orphanZones: 1 });
  });
});

describe("launches", () => {
  const startsOf = (description) => pick(launchesOf(writeTrace(description)), "start", "placedBy");

  test("are placed exactly by readings near 1.8e18", () => {
    const at = (ns) => [{ entry: 1_800_000_000_000_000_001n + ns, exit: 1_800_000_000_000_000_011n + ns }];
    expect(startsOf({ launches: [at(0n), at(32n)] })).toEqual(["0 first", "32 clock"]);
  });

  test("are not placed by anchors that give only their length", () => {
    const launch = { streams: [{ cycles: 500 }], anchors: [0, 600] };
    expect(startsOf({ steady: null, cycle: {}, launches: [launch, launch] })).toEqual([
      "0 first",
      "500 order",
    ]);
  });

  test("take the wraps of a narrow clock from their anchors, and without those only follow", () => {
    const at = (ns) => [{ entry: ns % 2 ** 32, exit: (ns + 500) % 2 ** 32 }];
    const anchored = (ns) => ({ streams: at(ns), anchors: [ns + 12_345, ns + 13_345] });
    expect(startsOf({ steady: { bits: 32 }, launches: [anchored(1e9), anchored(20e9), at(21e9)] })).toEqual([
      "0 first",
      "19000000000 clock",
      "19000000500 order",
    ]);
  });
});

test("any launch has the report's sums, and nothing crosses on a lane or a track", () => {
  const visit = fc.record({ node: fc.nat(1), from: fc.nat(100), to: fc.nat(100) });
  const stream = fc.record({
    group: fc.nat(5),
    entry: fc.nat(300),
    steps: fc.nat(300),
    cyclesPerStep: fc.integer({ min: 40, max: 60 }),
    visits: fc.array(visit, { maxLength: 12 }),
  });
  const law = (drawn) => {
    const made = drawn.map(({ group, entry, steps, cyclesPerStep, visits: parts }, id) => {
      const cycles = steps * cyclesPerStep + 7;
      const visits = parts.map(({ node, from, to }) => {
        const [begin, end] = [from, to]
          .sort((a, b) => a - b)
          .map((part) => Math.floor((part * cycles) / 100));
        return { node, stream: id, begin, end };
      });
      const zones = [0, 1]
        .map((node) => visits.filter((one) => one.node === node))
        .map((some) => [some.length, sum(some.map(({ begin, end }) => end - begin))]);
      return {
        group,
        subGroup: id,
        id,
        entry: 32 * entry,
        exit: 32 * (entry + steps),
        cycles,
        zones,
        visits,
      };
    });
    const file = writeTrace({
      steady: { step: 32 },
      cycle: { hertz: 1.5e9 },
      zones: ["a", "b"],
      launches: [{ streams: made, visits: made.flatMap(({ visits }) => visits) }],
    });
    const [[{ groups, streams, zones, span }], [kernel]] = [launchesOf(file), analyse(file).kernels];
    const total = (rows) => sum(rows.map(({ start, end }) => end - start));
    expect([span, groups.length]).toEqual([kernel.spanNs, kernel.groups]);
    expect(Math.max(...groups.map(({ duration }) => duration))).toBeCloseTo(kernel.groupNs.max, 6);
    expect(total(streams)).toBeCloseTo(kernel.totalNs, 6);
    for (const [node, row] of kernel.zoneTree.entries()) {
      const own = zones.filter((zone) => zone.node === node);
      expect([own.length, total(own)]).toEqual([row.count, expect.closeTo(row.totalNs, 6)]);
    }
    const pairs = (rows) => rows.flatMap((a, index) => rows.slice(index + 1).map((b) => [a, b]));
    const laneOf = ({ group }) => groups[group].lane;
    const clash = ([a, b]) => a.group !== b.group && laneOf(a) === laneOf(b) && a.end > b.start;
    const cross = ([a, b]) =>
      a.stream === b.stream &&
      (a.start > b.start || (a.track === b.track && b.start < a.end && a.end < b.end));
    expect([...pairs(streams).filter(clash), ...pairs(zones).filter(cross)]).toEqual([]);
  };
  fc.assert(fc.property(fc.array(stream, { minLength: 1, maxLength: 10 }), law), { numRuns: 150 });
});
