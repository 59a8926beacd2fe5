/** One kernel on several queues, in a device that interleaves the steps of their launches at random. */

import fc from "fast-check";
import { expect, test } from "vitest";
import { RingSorter } from "../../src/capture/launches/sorter.ts";
import { mixedBit, Stream, streamWords } from "../../src/records/layout.ts";
import { streamRecord } from "../support/traces.ts";

const stride = streamWords(0);

/** A launch pauses after each step. Its records have its number as their `cycles`, which the sorter never reads. */
function* stepsOf(device, number, groups) {
  const { ring, subGroups, overlaps, hasSteady, loses } = device;
  const now = () => (hasSteady ? ++device.time : 0);
  const launch = {
    kernel: 0,
    streamSlots: 3,
    everyGroup: 1,
    base: [0, 0, 0],
    grid: [groups, 1, 1],
    isWanted: true,
    hasGaps: false,
  };
  const begin = ring.length / 4;
  yield;
  for (let group = 0; group < groups; group++) {
    const running = [];
    for (let subGroup = 0; subGroup < subGroups; subGroup++) {
      running.push({ group, subGroup, of: subGroups, entry: now(), cycles: number });
      yield;
      while (running.length > 0 && (!overlaps || subGroup === subGroups - 1)) {
        const record = streamRecord({ ...running.pop(), exit: now() });
        yield;
        if (loses.includes(device.claims++)) launch.hasGaps = true;
        else ring.push(...record);
        yield;
      }
    }
  }
  device.launches.push({ ...launch, begin, end: ring.length / 4 });
}

/** `queues` has the sizes of each one's launches, and `turns` says which goes next, and for how many steps. */
function play({ queues, turns, ...traits }) {
  const device = { ...traits, ring: [], launches: [], time: 2 ** 32 - 20, claims: 0 };
  const running = queues.map(function* (sizes, queue) {
    for (const [index, groups] of sizes.entries()) yield* stepsOf(device, 10 * queue + index, groups);
  });
  for (const [queue, steps] of turns) for (let step = 0; step < steps; step++) running[queue]?.next();
  for (const rest of running) Array.from(rest);

  const sorter = new RingSorter();
  for (const launch of device.launches) sorter.announce(launch, {});
  sorter.receive(0, new Uint8Array(Uint32Array.from(device.ring).buffer));
  const launches = Array.from(
    sorter.release({ position: device.ring.length / 4 }),
    ({ launch, records: { streams } }) => {
      const groups = Array.from({ length: launch.grid[0] }, () => ({ owners: [], isMixed: false }));
      for (let at = 0; at < streams.length; at += stride) {
        const group = groups[streams[at + Stream.group]];
        group.owners.push(streams[at + Stream.cycles]);
        group.isMixed ||= (streams[at + Stream.subGroup] & mixedBit) !== 0;
      }
      return groups;
    },
  );
  return { groups: launches.flat(), unmatched: sorter.unmatched };
}

const scenes = (loses) =>
  fc.record({
    queues: fc.array(fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 3 }), {
      minLength: 2,
      maxLength: 3,
    }),
    turns: fc.array(fc.tuple(fc.nat(2), fc.integer({ min: 1, max: 9 })), { minLength: 30, maxLength: 60 }),
    subGroups: fc.integer({ min: 1, max: 3 }),
    overlaps: fc.boolean(),
    hasSteady: fc.boolean(),
    loses,
  });

const isFalse = ({ owners, isMixed }) => !isMixed && new Set(owners).size > 1;
const runs = { numRuns: 500 };

test("every launch gets all its work-groups, and each is of one launch or marked as mixed", () => {
  const law = (scene) => {
    const { groups, unmatched } = play(scene);
    expect(groups.filter((group) => group.owners.length !== scene.subGroups || isFalse(group))).toEqual([]);
    expect(unmatched).toBe(0);
  };
  fc.assert(fc.property(scenes(fc.constant([])), law), runs);
});

test("a rival's sub-group does not pass for one that was dropped", () => {
  const law = (scene) => {
    expect(play(scene).groups.filter(isFalse)).toEqual([]);
  };
  fc.assert(fc.property(scenes(fc.array(fc.nat(20), { minLength: 1 })), law), runs);
});

const twoLaunches = { queues: [[1], [1]], subGroups: 2, overlaps: false, hasSteady: true, loses: [] };
const inTurns = (...steps) => steps.map((count, turn) => [turn % 2, count]);

test.for([
  ["one after the other", { turns: inTurns(1, 1, 6, 6) }],
  ["side by side, where only one can be the first launch's", { turns: inTurns(4, 2, 4), hasSteady: false }],
])("work-groups that ran %s keep their times", ([, scene]) => {
  expect(play({ ...twoLaunches, ...scene }).groups).toEqual([
    { owners: [0, 0], isMixed: false },
    { owners: [10, 10], isMixed: false },
  ]);
});

test("work-groups whose sub-groups took turns are mixed", () => {
  const { groups } = play({ ...twoLaunches, turns: inTurns(4, 7, 3) });
  expect(groups.map(({ isMixed }) => isMixed)).toEqual([true, true]);
});
