/** What must hold of the words that `test/inputs/kernels/watch.h` gives, on any device. */

import { expect } from "vitest";
import { expectTime, succeed } from "../tools.ts";

export const idCount = 23;

/** A program's lines of `name value…`. Whole numbers are bigints, since readings outgrow doubles. */
export function wordsFrom(command, options?) {
  const parse = (value) =>
    /^\d+$/.test(value) ? BigInt(value) : /nan/.test(value) ? Number.NaN : Number(value);
  const lines = succeed(command, options).stdout.trim().split("\n");
  return Object.fromEntries(
    lines.map((line) => line.split(" ")).map(([name, ...values]) => [name, values.map(parse)]),
  );
}

/** The same, all as numbers. */
export function numbersFrom(command, options?) {
  return Object.fromEntries(
    Object.entries(wordsFrom(command, options)).map(([name, values]) => [name, values.map(Number)]),
  );
}

/**
 * Four readings for each scope, which are non-zero and increase, modulo the counter's width. A GPU's steady clock has
 * steps that are longer than a read, so it is `coarse`: the number of its scope.
 */
export function expectIncreasing(readings, { scopes = 3, bits = 64, coarse = -1 } = {}) {
  expect(readings).toHaveLength(4 * scopes);
  readings.forEach((reading, index) => {
    expect(reading, readings.join()).toBeGreaterThan(0n);
    if (index % 4 === 0) return;
    const ticks = BigInt.asUintN(bits, reading - readings[index - 1]);
    const mayRepeat = index >> 2 === coarse;
    expect((ticks > 0n || mayRepeat) && ticks < 2n ** 31n, readings.join()).toBe(true);
  });
}

/** The device's seconds are within 1% of whatever the host's can have been. */
export function expectAgreement([device, least, most]) {
  expectTime(device).toBeLessThan(least * 1.01);
  expectTime(device).toBeGreaterThan(most * 0.99);
}

/** Every thread has the ids of its place in the launch, and a lane of its own. */
export function expectIds(words, groups, size) {
  const threads = groups.map((count, axis) => count * size[axis]);
  const total = threads.reduce((product, count) => product * count);
  expect(words).toHaveLength(total * idCount);
  const lanes = new Set();
  for (let row = 0; row < total; row++) {
    const ids = words.slice(row * idCount, (row + 1) * idCount);
    const place = [
      row % threads[0],
      Math.floor(row / threads[0]) % threads[1],
      Math.floor(row / threads[0] / threads[1]),
    ];
    const group = place.map((id, axis) => Math.floor(id / size[axis]));
    expect(ids.slice(0, 15).map(Number)).toEqual(
      place.flatMap((id, axis) => [id % size[axis], size[axis], group[axis], groups[axis], id]),
    );
    const [lane, subGroup, width, ...masks] = ids.slice(15);
    const maskOf = (isIn) =>
      Array.from(
        { length: Math.min(Number(width), 64) },
        (_, bit) => BigInt(isIn(bit)) << BigInt(bit),
      ).reduce((a, b) => a | b);
    const relations = [
      (n) => BigInt(n) === lane,
      (n) => n < lane,
      (n) => n <= lane,
      (n) => n > lane,
      (n) => n >= lane,
    ];
    expect([lane < width, ...masks]).toEqual([true, ...relations.map(maskOf)]);
    lanes.add(`${group} ${subGroup} ${lane}`);
  }
  expect(lanes.size).toBe(total);
}
