/** The probes of named zones in PTX, in the interpreter: exact times, however the lanes part. */

import { describe, expect, test } from "vitest";
import { inEveryMode, probedLaunch } from "../support/cuda/probed-launch.ts";
import { marked, withProbes } from "../support/cuda/ptx.ts";

const registers = ".reg .pred %p, %odd; .reg .b32 %lane, %i, %x; mov.u32 %lane, %tid.x;";
const parity = "and.b32 %x, %lane, 1; setp.ne.u32 %odd, %x, 0;";
const sleep = (ns) => `nanosleep.u32 ${ns};`;
const functionOf = (head, body) => `${head} { ${registers} ${parity} ${body} ret; }\n`;
const kernelOf = (body, helper = "") =>
  marked(functionOf(".func f()", helper) + functionOf(".entry k()", body));

const totalsOf = (ptx, shape = {}) => inEveryMode(ptx, "k", { options: { probes: [] }, ...shape }).totals;

/** As `name begin-end payload`, in the order of their begins. */
function visitsOf(ptx, shape = {}) {
  const { zones, kernel } = probedLaunch(ptx, "k", { options: { probes: [], timeline: true }, ...shape });
  return zones
    .filter(({ isExtension }) => !isExtension)
    .sort((a, b) => a.begin - b.begin)
    .map(({ node, begin, end, payload }) =>
      `${kernel.sites[kernel.nodes[node].site].name} ${begin}-${end} ${payload ?? ""}`.trim(),
    );
}

describe.for(["early", "never"])("if lanes rejoin %s", (reconverge) => {
  const totals = (...texts) => totalsOf(kernelOf(...texts), { machine: { reconverge } });

  test("a zone on both sides of a branch has each side's own time", () => {
    const body = `@%odd bra B; <begin a> ${sleep(10)} <end a> bra C; B: <begin a> ${sleep(30)} <end a> C:`;
    expect(totals(body)).toEqual({ a: [2, 40] });
  });

  test("a zone that no lane enters has no visit, and one that a single lane enters has one", () => {
    const guarded = (lane, name) =>
      `setp.ne.u32 %p, %lane, ${lane}; @%p bra ${name}; <begin ${name}> ${sleep(7)} <end ${name}> ${name}:`;
    expect(totals(guarded(32, "none") + guarded(19, "one"))).toEqual({ none: [0, 0], one: [1, 7] });
  });

  test.for([
    ["return from inside it", `@!%odd ret; ${sleep(20)} <end a>`, 30],
    ["pass different copies of its end", `@%odd bra B; ${sleep(20)} <end a> ret; B: ${sleep(5)} <end a>`, 35],
    ["part inside it", `@%odd bra B; ${sleep(20)} bra C; B: ${sleep(5)} C: <end a>`, 35],
  ])("a zone lasts until the last lane has left, if they %s", ([, rest, time]) => {
    expect(totals(`<begin a> ${sleep(10)} ${rest}`)).toEqual({ a: [1, time] });
  });

  test("lanes that break on different turns, and wait at one copy of its end, add no time twice", () => {
    const breaks = "and.b32 %x, %lane, 3; setp.eq.u32 %p, %x, %i; @%p bra BREAK;";
    const again = "add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 5; @%p bra TURN; bra OUT;";
    const body = `mov.u32 %i, 0; TURN: <enter a> ${breaks} ${sleep(10)} <leave a> ${again} BREAK: <leave a> OUT:`;
    const options = { probes: [] };
    expect(probedLaunch(kernelOf(body), "k", { options, machine: { reconverge } }).totals).toEqual({
      a: [4, 30],
    });
  });

  test("lanes that leave a producer end their zones, and let its barrier open", () => {
    const leave = `setmaxnreg.dec.sync.aligned.u32 24; <begin a> ${sleep(10)} @%odd bra OUT;`;
    expect(totals(`${leave} barrier.sync 0; <begin b> ${sleep(20)} <end b> <end a> OUT:`)).toEqual({
      a: [1, 30],
      "a > b": [1, 20],
    });
  });

  test("a helper that is called from both sides of a branch is visited twice, under each chain", () => {
    const body = "@%odd bra B; <begin outer> call f; <end outer> bra C; B: call f; C:";
    expect(totals(body, `<begin a> ${sleep(10)} <mark m> <end a>`)).toEqual({
      ...{ outer: [1, 10], "outer > a": [1, 10], "outer > a > m": [1, 0] },
      ...{ a: [1, 10], "a > m": [1, 0] },
    });
  });
});

test("lanes that take 1, 2, 3 and 4 turns visit a zone in the loop four times", () => {
  const body = `mov.u32 %i, 0; L: <begin a> ${sleep(10)} <end a> add.u32 %i, %i, 1; setp.le.u32 %p, %i, %lane; @%p bra L;`;
  expect(totalsOf(kernelOf(body), { block: 4 })).toEqual({ a: [4, 40] });
});

test("lanes that begin a zone on two sides of a branch and end it together count their time once", () => {
  const body = `@%odd bra B; <begin a> ${sleep(10)} bra C; B: <begin a> ${sleep(10)} C: ${sleep(100)} <end a>`;
  const [count, time] = probedLaunch(kernelOf(body), "k").totals.a;
  expect(count).toBe(2);
  expect([110, 120]).toContain(time);
});

test("a loop ends once where a jump leaves it, a zone around it and the loop around that", () => {
  const body = `mov.u32 %i, 0; .loc 1 1 0
    OUTER: <begin a>
    INNER: ${sleep(10)} add.u32 %i, %i, 1; setp.eq.u32 %p, %i, 5; @%p bra OUT;
    and.b32 %x, %i, 1; setp.ne.u32 %p, %x, 0; @%p bra INNER;
    <end a> bra OUTER;
    OUT: ${sleep(100)}`;
  const { totals } = inEveryMode(kernelOf(body), "k", {});
  expect(Object.values(totals)).toEqual([
    [1, 50],
    [3, 50],
    [3, 50],
  ]);
});

test.for([
  [false, "a straight zone", `<begin a> ${sleep(1)} bar.sync 0; <end a>`],
  [false, "a zone in a branch", `@%odd bra B; <begin a> ${sleep(1)} <end a> B:`],
  [
    false,
    "a branch that all lanes take",
    "mov.u32 %i, %ctaid.x; <begin a> setp.eq.u32 %p, %i, 0; @%p bra B; B: <end a>",
  ],
  [true, "a branch by lane", "<begin a> @%odd bra B; B: <end a>"],
  [true, "a call", "<begin a> call f; <end a>"],
])("the dearer probe is %s for %s", ([endsApart, , body]) => {
  const ptx = kernelOf(body);
  const [node] = withProbes(ptx, { probes: [] }).kernels.get("k").nodes;
  expect(node.endsApart ?? false).toBe(endsApart);
});

describe("zones that overlap", () => {
  const pipeline = (begin) => `mov.u32 %i, 0; ${begin}
    L: ${sleep(10)} ${begin} ${sleep(1)} <end copy> add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 3; @%p bra L; ${sleep(100)}`;

  test.for([
    ["the kernel", kernelOf(pipeline("<begin copy 7>"))],
    ["a helper", kernelOf(pipeline("call f;"), "<begin copy 7>")],
  ])("end oldest first, and with the kernel, if they begin in %s", ([, ptx]) => {
    expect(totalsOf(ptx)).toEqual({ copy: [4, 11 + 12 + 12 + 101] });
    expect(visitsOf(ptx)).toEqual(["copy 0-11 7", "copy 10-22 7", "copy 21-33 7", "copy 32-133 7"]);
  });

  test("end in the lanes that began them, on both sides of a branch", () => {
    const side = (ns) => `<begin a> <begin a> ${sleep(ns)} <end a> ${sleep(1)} <end a>`;
    expect(totalsOf(kernelOf(`@%odd bra B; ${side(10)} bra C; B: ${side(100)} C:`))).toEqual({ a: [4, 222] });
  });

  test("end where a helper ends the thread", () => {
    const ptx = kernelOf(
      `call f; call f; ${sleep(99)} <end a>`,
      `${sleep(5)} <begin a> ${sleep(10)} @!%odd exit;`,
    );
    const { totals, kernel } = inEveryMode(ptx, "k", { options: { probes: [] }, block: 1 });
    expect(kernel.notes.map(({ code }) => code)).toEqual([]);
    expect(totals).toEqual({ a: [1, 10] });
  });

  test("ignore an end that finds none open", () => {
    expect(
      totalsOf(kernelOf(`<begin a> <begin a> ${sleep(10)} <end a> <end a> ${sleep(5)} <end a>`)),
    ).toEqual({
      a: [2, 20],
    });
  });
});

describe("a payload", () => {
  test("is that of the lowest lane that began the visit, whichever leaves first", () => {
    for (const leaver of ["%odd", "!%odd"]) {
      const body = `setp.lt.u32 %p, %lane, 4; @%p ret; <mark m %lane> ${sleep(1)}
        <begin a %lane> ${sleep(10)} @${leaver} bra B; ${sleep(20)} <end a> ret; B: <end a>`;
      expect(visitsOf(kernelOf(body))).toEqual(["m 0-0 4", expect.stringMatching(/^a 1-\d+ 4$/)]);
    }
  });

  test("is absent from a visit whose begin has none", () => {
    const body = `<begin a 5> ${sleep(1)} <end a> <begin a> ${sleep(1)} <end a> <begin a -1> ${sleep(1)} <end a>`;
    expect(visitsOf(kernelOf(body))).toEqual(["a 0-1 5", "a 1-2", `a 2-3 ${2 ** 32 - 1}`]);
  });

  test("is written with its visit, or both count as one dropped record", () => {
    const body = `mov.u32 %i, 0; L: <mark m> <begin a %i> ${sleep(1)} <end a>
      add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 50; @%p bra L;`;
    const shape = { options: { probes: [], timeline: true }, buffer: { lines: 32, start: 22 } };
    const { zones, dropped } = probedLaunch(kernelOf(body), "k", shape);
    const visits = zones.filter(({ begin, end }) => end > begin);
    expect([zones.length + dropped, dropped > 0, visits.length > 0]).toEqual([100, true, true]);
    expect(visits.map(({ payload }) => payload)).toEqual(visits.map(({ begin }) => begin));
  });
});
