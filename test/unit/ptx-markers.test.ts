/** Zone markers in PTX: how they are read, and which zones they give. */

import { describe, expect, test } from "vitest";
import { kernelsOf } from "../../src/languages/ptx/kernels.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { writePtx } from "../../src/languages/ptx/write.ts";
import { probedLaunch } from "../support/cuda/probed-launch.ts";
import { marked, moduleOf, withProbes } from "../support/cuda/ptx.ts";

const hex = (text) => Buffer.from(text).toString("hex");

const kernelOf = (text) => withProbes(marked(text), { probes: [] }).kernels.get("k");
const markersIn = (body) => readPtx(Buffer.from(moduleOf(`.entry k() { ${body} }`))).functions[0].markers;

describe("reading", () => {
  test("a name and a place in hex or in words, and a payload", () => {
    const name = `kclock_mark_${hex('é "%{')}`;
    const text = `{ .reg .b32 kclock_at_7_${hex("a.py")}; .reg .b32 ${name}; mov.b32 ${name}, %r1; }
      {.reg .b32 kclock_at_9__1969434210_0;.reg .b32 kclock_enter__29104508263162465_104_0;}`;
    expect(markersIn(text)).toEqual([
      { kind: "mark", name: 'é "%{', place: { file: "a.py", line: 7 }, payload: "%r1" },
      { kind: "enter", name: "abcdefgh", place: { file: "b.cu", line: 9 }, payload: undefined },
    ]);
    const ptx = Buffer.from(moduleOf(`.entry k() { ${text} }`));
    expect(writePtx(readPtx(ptx))).toEqual(ptx);
  });

  test.for(["6", "load", "_1_x"])("the name %s is an error on its line", (name) => {
    expect(() => markersIn(`\n{ .reg .b32 kclock_begin_${name}; }`)).toThrow(
      expect.objectContaining({
        diagnostic: expect.objectContaining({ code: "bad-ptx", place: { line: 5 } }),
      }),
    );
  });

  test("a marker's file is the one that `.file` names in full, and without one its line is the `.loc`'s", () => {
    const { sites } = kernelOf(`.file 1 "/demo/src/a.cu"\n.file 2 "/demo/data.cu"\n.entry k() {
      { .reg .b32 kclock_at_7_${hex("../src/./a.cu")}; .reg .b32 kclock_mark_61; }
      .loc 2 3 0
      <mark b> ret; }`);
    expect(sites.map(({ file, line }) => `${file}:${line}`)).toEqual(["/demo/src/a.cu:7", "/demo/data.cu:3"]);
  });
});

test("zones are timed with no --probes, also one that ends just before the common return", () => {
  const ptx = marked(`.entry k() { .reg .pred %p; .reg .b32 %r;
    <enter all> <begin first> nanosleep.u32 10; <end first>
    mov.u32 %r, %tid.x; setp.lt.u32 %p, %r, 32; @%p bra END;
    nanosleep.u32 100;
    END: <leave all> ret; }`);
  const { kernel, totals } = probedLaunch(ptx, "k", { block: 64, options: { probes: [] } });
  expect([kernel.problems, kernel.nodes.map(({ parent }) => parent)]).toEqual([[], [-1, 0]]);
  expect(Object.values(totals)).toEqual([
    [2, 120],
    [2, 20],
  ]);
});

test.for([
  ["a recursive function leads there", ".func f() { <enter z> call f; <leave z> ret; }", "call f;"],
  [
    "a function with variables of its own leads there",
    ".func f() { .global .u32 own; <enter z> <leave z> ret; }",
    "call f; <enter z> <leave z>",
  ],
  [
    "a call through a pointer may lead there",
    ".func f() { <mark z> ret; }",
    ".reg .b64 %f; mov.u64 %f, f; shape: .callprototype _ (); call %f, (), shape;",
  ],
  [
    "a function that is called there can end the thread",
    ".func f() { exit; }",
    "<begin z> bra NEXT; NEXT: call f; <end z>",
  ],
])("a zone is left out and reported where %s", ([reason, callee, body]) => {
  const { sites, notes } = kernelOf(`${callee}\n.entry k() { <begin kept> <end kept> ${body} ret; }`);
  expect(sites.map(({ name }) => name)).toEqual(["kept"]);
  expect(notes.map(({ message }) => message)).toEqual([`"z" cannot be timed: ${reason}`]);
});

test("the recorder of a KC_ZONE_ANY makes a kernel record itself only with KC_KERNEL", () => {
  const body = ".reg .b64 %a; <loose z> ld.global.u64 %a, [kc_detail_recorder]; <leave z>";
  const ptx = marked(`.entry a() { ${body} }\n.entry b() { <recorder b> ${body} }`);
  expect(kernelsOf(readPtx(Buffer.from(ptx))).map(({ recordsItself }) => recordsItself)).toEqual([
    false,
    true,
  ]);
});
