/** Which zones the planner nests, which it lets overlap, and which it takes for mistakes. */

import { describe, expect, test } from "vitest";
import { plan } from "../support/flows.ts";

const zonesOf = (main: string[], others = {}) => plan({ main, ...others }, { probes: [] });

describe("a zone overlaps if it", () => {
  test.for([
    ["crosses one that began later", ["a: +x +y -x -y"], ["y", "x (overlaps)"]],
    ["outlasts a scope around its begin", ["a: {s +x }s -x"], ["s", "x (overlaps)"]],
    ["ends inside a later scope", ["a: +x {s -x }s"], ["s", "x (overlaps)"]],
    ["begins again before it has ended", ["a: +x +x -x -x"], ["x (overlaps)"]],
    ["begins on one path only", ["a: > b c", "b: +x > c", "c: -x"], ["x (overlaps)"]],
    ["begins before a loop and ends in it", ["a: +x > b", "b: -x > b c", "c:"], ["x (overlaps)"]],
    [
      "ends a turn after it began",
      [
        "a: +copy > head",
        "head: {turn > more wait",
        "more: +copy > wait",
        "wait: -copy }turn > head out",
        "out:",
      ],
      ["turn", "copy (overlaps)"],
    ],
  ])("%s", ([, main, tree]) => {
    expect(zonesOf(main)).toMatchObject({ tree, notes: [] });
  });

  test("begins and ends in different functions, where its probes then are", () => {
    expect(zonesOf(["a: start() +y -y wait()"], { start: ["s: +x"], wait: ["w: -x"] })).toMatchObject({
      tree: ["y", "x (overlaps)"],
      probes: ["end y at a2", "close x at w0", "open x at s0", "begin y at a1"],
    });
  });

  test("is begun again by a function that is called in it", () => {
    expect(zonesOf(["a: +x f() -x"], { f: ["b: +x -x"] }).tree).toEqual(["x (overlaps)"]);
  });
});

test("what is inside an overlapping zone belongs to what is around it, and so a loop that it crosses is timed", () => {
  const main = ["a: +x > head", "head: +x barrier -x > head out @out", "out: -x"];
  expect(plan({ main })).toMatchObject({ tree: ["loop", "loop / barrier", "x (overlaps)"], notes: [] });
});

describe("a zone nests although", () => {
  test("scopes of its name lie inside each other", () => {
    expect(zonesOf(["a: {x {x }x }x"]).tree).toEqual(["x", "x / x"]);
  });

  test.for([
    ["scope", "{s", "}s"],
    ["zone", "+s", "-s"],
  ])("a way out of the %s around it passes its end by", ([, begin, end]) => {
    const { tree, probes } = zonesOf([`a: ${begin} +x > early late`, `early: ${end}`, `late: -x ${end}`]);
    expect(tree).toEqual(["s", "s / x"]);
    expect(probes.filter((probe) => probe.endsWith("early0"))).toEqual([
      "end x at early0",
      "end s at early0",
    ]);
  });

  test("an optimiser has copied its begin onto a path that only returns", () => {
    const main = ["a: > early late", "early: +x/3", "late: +x/3 -x/5"];
    expect(zonesOf(main)).toMatchObject({ tree: ["x"], notes: [] });
  });

  test("such a path leaves a loop", () => {
    const main = ["a: > head", "head: > early late", "early: +x/3", "late: +x/3 -x/5 > head"];
    expect(zonesOf(main)).toMatchObject({ tree: ["x"], notes: [] });
  });
});

test("a zone ends at a break, though an optimiser has rotated the loop and so moved its begin", () => {
  const main = ["a: +x/3 > head out", "head: -x/5 +x/3 > head out", "out: +y -y"];
  expect(zonesOf(main)).toMatchObject({ tree: ["x", "y"], notes: [] });
});

describe("where an optimiser has unrolled or inlined a zone", () => {
  test.for([
    ["last", ["a: +x/3 -x/5 +x/3"]],
    ["last, behind a guard", ["a: > b c", "b: +x/3 -x/5 > d", "d: +x/3 > c", "c:"]],
    ["first", ["a: +x/3 +x/3 -x/5"]],
    ["first, in a branch", ["a: > b c", "b: +x/3 > c", "c: +x/3 -x/5"]],
    ["second, in every turn of a loop", ["a: > b", "b: +x/3 -x/5 +x/3 +x/3 -x/5 > b c", "c:"]],
  ])("it is left out if a copy has lost its end: the %s", ([, main]) => {
    expect(zonesOf(main)).toMatchObject({
      tree: [],
      notes: [expect.stringMatching(/^zone-never-ended: .*removed/)],
    });
  });

  test.for([
    ["ends all that it begins", ["a: +x/3 +x/3 -x/5 +x/3 -x/5 -x/5"]],
    ["begins in two places", ["a: +x/1 +x/3 -x/5 +x/3 -x/5"]],
    ["keeps its depth in a loop", ["a: +x/3 +x/3 > b", "b: +x/3 -x/5 > b c", "c:"]],
  ])("a pipeline stays if it %s", ([, main]) => {
    expect(zonesOf(main)).toMatchObject({ tree: ["x (overlaps)"], notes: [] });
  });
});

test.for([
  ["a: +x", "zone-never-ended"],
  ["a: +x -x +x", "zone-never-ended"],
  ["a: -x", "zone-never-begun"],
  ["a: -x +x", "zone-never-begun"],
  ["a: +x -y", "zone-never-begun", "zone-never-ended"],
])("%s has a marker without a partner, which costs no other zone", ([block, ...codes]) => {
  const { tree, notes } = zonesOf([block.replace(":", ": +good").concat(" -good")]);
  expect([tree, notes.map((note) => note.split(":")[0])]).toEqual([["good"], codes]);
});
