/** The planner on graphs in no language, among them the unstructured ones that SPIR-V cannot have. */

import assert from "node:assert";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { siteChoiceOf } from "../../src/planner/choice.ts";
import { planProbes } from "../../src/planner/plan.ts";
import { flowsOf, plan } from "../support/flows.ts";

describe("a loop", () => {
  test("that says where it rejoins has the work before a break inside it, and one probe after it", () => {
    const main = ["a: > head", "head: > body out @out", "body: > found head", "found: barrier > out", "out:"];
    expect(plan({ main }, { probes: ["loops"] })).toMatchObject({
      probes: ["end loop at out^", "begin loop at a$"],
      apart: [],
    });
    expect(plan({ main }).tree).toEqual(["loop", "loop / barrier"]);
  });

  test("that does not is the natural loop, and ends on each way out", () => {
    const main = ["a: > head", "head: > body out", "body: > found head", "found: barrier > out", "out:"];
    expect(plan({ main })).toMatchObject({ tree: ["loop", "barrier"], apart: ["loop"] });
    expect(plan({ main }, { probes: ["loops"] }).probes).toEqual([
      "end loop at head$1",
      "end loop at found^",
      "begin loop at a$",
    ]);
  });

  test("ends before the loop around it where a jump leaves both", () => {
    const main = [
      "a: > outer",
      "outer: > inner out",
      "inner: > test outer",
      "test: > inner far",
      "far:",
      "out:",
    ];
    const { tree, probes } = plan({ main });
    expect(tree).toEqual(["loop 1", "loop 1 / loop 2"]);
    expect(probes.filter((probe) => probe.endsWith("far^"))).toEqual([
      "end loop 2 at far^",
      "end loop 1 at far^",
    ]);
    expect(probes).toEqual(expect.arrayContaining(["begin loop 2 at outer$0", "end loop 2 at inner$1"]));
  });

  test("with several ways in begins once, in its header", () => {
    const main = ["a: > b head", "b: > head", "head: > head out", "out:"];
    expect(plan({ main }).probes).toEqual(["begin-once loop at head^", "end loop at out^"]);
  });

  test("that is entered straight from another begins once too", () => {
    const main = ["a: > first", "first: > first second", "second: > second out", "out:"];
    expect(plan({ main }).probes).toContain("begin-once loop 2 at second^");
  });

  test("that can be entered in its middle costs that site alone", () => {
    const main = ["a: > b c", "b: barrier > c", "c: > b d", "d: > d out", "out:"];
    expect(plan({ main })).toMatchObject({
      tree: ["barrier", "loop 2"],
      notes: ['site-not-timed: "loop 1 in main" cannot be timed: the loop can be entered in its middle'],
    });
  });

  test("that never runs is no site", () => {
    expect(plan({ main: ["a:", "dead: barrier > dead"] })).toMatchObject({ tree: [], notes: [] });
  });
});

describe("with the user's zones", () => {
  test("a zone that ends before a return ends the loop inside it first", () => {
    const main = ["a: +z > head", "head: > body out @out", "body: > found head", "found: -z", "out: -z"];
    const { tree, probes, apart } = plan({ main });
    expect([tree, apart]).toEqual([
      ["z", "z / loop"],
      ["loop", "z"],
    ]);
    expect(probes.filter((probe) => probe.endsWith("found0"))).toEqual([
      "end loop at found0",
      "end z at found0",
    ]);
  });

  test("a break ends a zone, even if it is the loop's only way out", () => {
    const main = ["a: +all > head", "head: +z > out rest @out", "rest: -z > head", "out: barrier -all"];
    expect(plan({ main })).toMatchObject({
      tree: ["all", "all / loop", "all / loop / z", "all / barrier"],
      notes: [],
    });
    expect(plan({ main }, { probes: [] })).toMatchObject({ tree: ["all", "all / z"], notes: [] });
  });

  test.for([
    [
      "begins inside a loop and ends after it",
      ["a: > head", "head: +z barrier > rest out @out", "rest: -z > head", "out: -z"],
    ],
    [
      "ends and begins again inside a loop",
      ["a: +z > head", "head: -z +z barrier > head out @out", "out: -z"],
    ],
  ])("a zone that %s stays, and the loop goes", ([, main]) => {
    expect(plan({ main })).toMatchObject({
      tree: ["z", "z / barrier"],
      notes: [
        'site-not-timed: "loop in main" cannot be timed: a zone is partly inside the loop and partly outside',
      ],
    });
  });

  test("an unbalanced zone costs no automatic site", () => {
    expect(plan({ main: ["a: +z > head", "head: > head out @out", "out: barrier"] })).toMatchObject({
      tree: ["loop", "barrier"],
      notes: [expect.stringMatching(/^zone-never-ended/)],
    });
  });
});

test("recursion costs the sites under it, and the call that leads there is timed", () => {
  expect(plan({ main: ["a: f()"], f: ["a: barrier > b c", "b: f() > c", "c:"] })).toMatchObject({
    tree: ["f()"],
    notes: ['site-not-timed: "barrier in f", "f() in f" cannot be timed: a recursive function leads there'],
  });
});

test("on any graph, the probes that a lane passes nest as the tree says, and all have ended when it returns", () => {
  const size = 7;
  const label = fc.nat(size - 1).map((index) => `b${index}x`);
  const step = fc.constantFrom("barrier", "+y", "-y", "+z", "-z", "+z barrier -z", "{y", "}y");
  const block = fc.tuple(
    fc.array(step, { maxLength: 1 }),
    fc.array(label, { maxLength: 3, size: "max" }),
    fc.option(label, { nil: "", freq: 2 }),
  );
  const ways = fc.array(fc.array(fc.nat(5), { minLength: 30, maxLength: 30 }), {
    minLength: 8,
    maxLength: 8,
  });
  let loopsEnded = 0;

  // So many calls of `expect` would take longer than the planning.
  function walk(main, { sites, nodes, probes }, choices) {
    const open = [];
    const pass = (place, way?) => {
      for (const { at, ways, action, timer } of probes) {
        if (at !== place || (ways && !ways.includes(way))) continue;
        if (action === "open" || action === "close") continue;
        const isOpen = open.some((visit) => visit.timer === timer);
        if (action === "end") {
          if (!isOpen && !timer.endsTogether) continue;
          const visit = open.pop();
          assert.strictEqual(visit?.timer, timer);
          if (sites[nodes[visit.node].site].kind === "loop") loopsEnded++;
        } else if (action === "begin" || !isOpen) {
          const node = timer.nodes.find((candidate) => nodes[candidate].parent === (open.at(-1)?.node ?? -1));
          assert.deepStrictEqual([isOpen, typeof node], [false, "number"]);
          open.push({ timer, node });
        }
      }
    };
    let block = main.blocks[0];
    for (const choice of choices) {
      const way = choice % block.successors.length;
      pass(block.entry);
      for (const place of new Set(block.steps.flatMap(({ at, after }) => [at, after]))) pass(place);
      pass(block.exit, way);
      if (block.successors.length === 0) return assert.deepStrictEqual(open, []);
      block = block.successors[way];
    }
  }

  fc.assert(
    fc.property(fc.array(block, { minLength: size, maxLength: size }), ways, (blocks, lanes) => {
      const lines = blocks.map(
        ([steps, targets, rejoins], index) => `b${index}x: ${steps} > ${targets.join(" ")} @${rejoins}`,
      );
      const { main } = flowsOf({ main: lines });
      const planned = planProbes([main], siteChoiceOf({ probes: ["all"] }));
      for (const choices of lanes) walk(main, planned, choices);
    }),
    { numRuns: 3000, seed: 1 },
  );
  expect(loopsEnded).toBeGreaterThan(1000);
});

describe("the budget", () => {
  const nested = {
    main: ["a: f() barrier f() > head", "head: +z barrier -z > head out @out", "out:"],
    f: ["a: > head", "head: barrier > head out @out", "out:"],
  };
  const treeWith = (options) => plan(nested, options).tree;

  test("leaves out the innermost first, counts a site once for each chain, and never takes a zone", () => {
    expect(treeWith({})).toHaveLength(10);
    expect(treeWith({ maxSites: 9 })).toHaveLength(10);
    expect(treeWith({ maxSites: 8 })).toEqual([
      ...["f() 1", "f() 1 / loop in f", "barrier 1", "f() 2", "f() 2 / loop in f"],
      ...["loop", "loop / z", "loop / z / barrier 2"],
    ]);
    expect(treeWith({ maxSites: 1 })).toEqual(["loop", "loop / z"]);
  });

  test("has its waits go last where registers are short, however deep they lie", () => {
    const waits = ["barrier in f", "barrier 1", "z", "z / barrier 2"];
    expect(treeWith({ room: 3 })).toEqual(waits);
    expect(treeWith({ room: 4 })).toEqual([
      "barrier in f",
      "barrier 1",
      "loop",
      "loop / z",
      "loop / z / barrier 2",
    ]);
    expect(treeWith({ room: 0 })).toEqual(["z"]);
  });

  test("says what it left out", () => {
    expect(plan(nested, { maxSites: 6 }).notes).toEqual([
      "site-budget: the budget of 6 sites leaves out 2, innermost first, " +
        'whose time counts towards what is around them: "barrier 2 in main", "barrier in f"',
    ]);
  });

  test("goes to the sites that a pattern picks, under the names that they always have", () => {
    expect(treeWith({ maxSites: 2, sites: /barrier (2|in f)/ })).toEqual([
      "barrier in f",
      "z",
      "z / barrier 2",
    ]);
    expect(plan(nested, { sites: /absent/ }).notes).toEqual([
      expect.stringMatching(/^no-site-matches: .*"f\(\) 1 in main"/),
    ]);
  });

  test("holds when calls multiply without end, and when they chain very deep", () => {
    const chain = (length, calls) =>
      Object.fromEntries(
        Array.from({ length }, (_, index) => [
          index ? `f${index}` : "main",
          [`a: ${`f${index + 1}() `.repeat(index + 1 < length ? calls : 0)}`],
        ]),
      );
    expect(plan(chain(100, 2)).tree).toHaveLength(2 + 4 + 8 + 16 + 32);
    expect(plan(chain(20_000, 1)).tree).toHaveLength(64);
  });
});
