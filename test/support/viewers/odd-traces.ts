/** Traces that are hard to export, for the tests of each format. */

import { writeTrace } from "../traces.ts";

/** One stream of 2,000 ns with these visits. */
export function traceWith(zones, visits, about = {}, more = {}) {
  const totals = zones.map((_, node) => {
    const own = visits.filter((visit) => visit.node === node && visit.kind === undefined);
    return [own.length, own.reduce((sum, { begin, end }) => sum + end - begin, 0)];
  });
  const launches = [{ streams: [{ exit: 2000, zones: totals }], visits }];
  return writeTrace({ zones, launches, about: { timeline: true, ...about }, ...more });
}

/** Launches of 1 µs at these times of a clock that is `offset` behind the host's, each known to within its slack. */
export function onHost(offset, ...launches) {
  return writeTrace({
    launches: launches.map(([entry, before, after]) => ({
      streams: [{ entry, exit: entry + 1000 }],
      hostNs: [offset + BigInt(entry - before), offset + BigInt(entry + 1000 + after)].map(String),
    })),
  });
}

export const epoch = 1_800_000_000_000_000_001n;

export const late = () =>
  writeTrace({
    launches: [0n, 64n].map((at) =>
      [0n, 32n].map((ns) => ({ group: Number(ns), entry: epoch + at + ns, exit: epoch + at + ns + 32n })),
    ),
  });

export const hostile = ['=cmd|"/c calc"!A1', "\x1b[2J,\n@x", "a;-1", " +1", "日本語".repeat(40_000)];

export const unshared = () =>
  writeTrace({
    steady: null,
    cycle: { hertz: null },
    launches: Array(2).fill([0, 1].map((group) => ({ group, cycles: 300 }))),
  });

export const grid = [2, 1, 1];
export const half = (group, subGroup, exit) => ({ group, subGroup, of: 2, exit });
export const whole = { grid, streams: [0, 1].flatMap((group) => [half(group, 0, 100), half(group, 1, 100)]) };
/** The second work-group lost one of its two sub-groups. */
export const cut = { grid, streams: [half(0, 0, 30), half(0, 1, 30), half(1, 0, 10)], dropped: 1 };

/** The third lost only visits. */
export const threeLaunches = () => writeTrace({ launches: [whole, cut, { ...whole, dropped: 5 }] });

/** Its stream outlasts the counter of 20 bits. */
export function wrappedVisit() {
  const streams = [{ exit: 5e6, cycles: 5e6 % 2 ** 20, zones: [[1, 1000]] }];
  const launches = [{ streams, visits: [{ begin: 5, end: 1005 }] }];
  return writeTrace({ cycle: { bits: 20 }, zones: ["z"], about: { timeline: true }, launches });
}
