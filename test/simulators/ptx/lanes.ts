/** Sets of lanes are 32-bit masks, and a register is a column with a value for each lane. */

import { fail } from "./tokens.ts";

/** Undefined where nothing was written. That spreads through arithmetic, and fails once it matters. */
export type Value = bigint | undefined;
export type Column = Value[];

export const warpSize = 32;
export const columnOf = (value: Value): Column => new Array(warpSize).fill(value);
export const lowest = (lanes: number) => 31 - Math.clz32(lanes & -lanes);
export const has = (lanes: number, lane: number) => ((lanes >>> lane) & 1) === 1;
export const maskValue = (lanes: number) => BigInt(lanes >>> 0);

export function eachLane(lanes: number, visit: (lane: number) => void) {
  for (let rest = lanes; rest !== 0; rest &= rest - 1) visit(lowest(rest));
}

export function lanesWhere(lanes: number, holds: (lane: number) => boolean) {
  let chosen = 0;
  for (let rest = lanes; rest !== 0; rest &= rest - 1) if (holds(lowest(rest))) chosen |= rest & -rest;
  return chosen;
}

/** The lanes that have each key. */
export function groupLanes<Key>(lanes: number, keyOf: (lane: number) => Key) {
  const groups = new Map<Key, number>();
  eachLane(lanes, (lane) => {
    const key = keyOf(lane);
    groups.set(key, (groups.get(key) ?? 0) | (1 << lane));
  });
  return groups;
}

export const defined = (column: Column, lane: number, what: string) =>
  column[lane] ?? fail(`${what} of lane ${lane} comes from a register that was never written`);
