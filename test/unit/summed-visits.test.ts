/** Where the visits go that the work-items of a CPU's group have made piece by piece. */

import { expect, test } from "vitest";
import { placeVisits } from "../../src/capture/backends/opencl/sums.ts";

const life = 1000;

/** A visit's position is its index plus one. */
function startsOf(given: object[], stops: number[] = []) {
  const plain = { stream: 0, node: 0, enclosing: 0, overlaps: false, payload: undefined, start: 0 };
  const visits = given.map((own, at) => ({
    ...plain,
    first: 0,
    inStep: 0,
    length: 0,
    position: at + 1,
    ...own,
  }));
  placeVisits(visits, stops, life);
  return visits.map(({ start }) => start);
}

test("a visit that all work-items made starts at the sum of their clocks", () => {
  const outer = { first: 10, inStep: 100, length: 500 };
  expect(startsOf([outer, { first: 20, inStep: 250, length: 50, enclosing: 1 }])).toEqual([100, 250]);
});

test("the two sides of a branch follow one another", () => {
  const sides = [
    { first: 10, inStep: 50, length: 200 },
    { first: 40, inStep: 50, length: 300 },
  ];
  expect(startsOf(sides)).toEqual([50, 250]);
});

test("a visit stays between the leader's readings around its first piece", () => {
  const visits = [
    { first: 110, inStep: 290, length: 100 },
    { first: 610, inStep: 5, length: 100 },
  ];
  expect(startsOf(visits, [100, 300, 600, 900])).toEqual([200, 610]);
});

test("a visit that overlaps moves no other, and ends within the stream's life", () => {
  const visits = [
    { first: 1, inStep: 100, length: 950, overlaps: true },
    { first: 2, inStep: 200, length: 100 },
  ];
  expect(startsOf(visits)).toEqual([50, 200]);
});
