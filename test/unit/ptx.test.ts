/** Reading and writing PTX, and where probes go in it. */

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { KclockError } from "../../src/base/diagnostic.ts";
import { kernelsOf } from "../../src/languages/ptx/kernels.ts";
import { readPtx } from "../../src/languages/ptx/read.ts";
import { writePtx } from "../../src/languages/ptx/write.ts";
import { moduleOf, ptxFile, withProbes } from "../support/cuda/ptx.ts";
import { scratchFile } from "../support/tools.ts";

const awkward = readFileSync(ptxFile("awkward.ptx"));
const read = (text) => readPtx(Buffer.from(text));
const probed = (text, options?) => withProbes(moduleOf(text), options).kernels;
const siteNames = (text) =>
  probed(text)
    .get("k")
    .sites.map(({ name }) => name);

describe("the parser", () => {
  test("keeps bytes that are not UTF-8, line ends of any kind, and instructions that it does not know", () => {
    const ptx = Buffer.from(
      moduleOf("// \xff\xfe\r\n.entry k() {\r\n future.op::v9 {%a, %b}|%p, [%c, {%d}];\r\n}"),
      "latin1",
    );
    expect(Buffer.from(writePtx(readPtx(ptx)))).toEqual(ptx);
    expect(readPtx(ptx).functions[0].body[1]).toMatchObject({ kind: "instruction", name: "future.op::v9" });
    expect(Buffer.from(withProbes(ptx).code).includes("future.op::v9 {%a, %b}|%p, [%c, {%d}];")).toBe(true);
  });

  test("gives the sizes of parameters", () => {
    const list = ".param .u64 .ptr .global .align 16 a, .param .align 8 .b8 b[24], .param .f32 c";
    expect(read(moduleOf(`.entry k(${list}) { ret; }`)).functions[0].parameters).toEqual([
      { name: "a", type: "u64", bytes: 8, align: 8 },
      { name: "b", type: "b8", bytes: 24, align: 8 },
      { name: "c", type: "f32", bytes: 4, align: 4 },
    ]);
  });

  test("reads a file's name in octal, and with its directory apart", () => {
    const { files } = read(moduleOf('.file 1 "/a/\\303\\251.cu", 17, 42\n.file 2 "/b" "c.cu"'));
    expect([...files.values()]).toEqual([{ path: "/a/é.cu", bytes: 42 }, { path: "/b/c.cu" }]);
  });

  test.for([
    ["no version", ".target sm_90", /expected \.version, and found "\.target" \(line 1\)/],
    ["32-bit addresses", ".version 6.0\n.target sm_60\n.address_size 32", /32-bit addresses/],
    ["a lost semicolon", moduleOf(".entry k() {\nret\n}"), /expected ";", and found "}" \(line 6\)/],
    ["a cut-off body", moduleOf(".entry k() {\nret;"), /the "}" that ends k, and found the end of the text/],
    ["an endless comment", moduleOf("\n/* ret;"), /a comment never ends \(line 5\)/],
  ])("refuses %s", ([, text, message]) => {
    expect(() => read(text)).toThrow(message);
  });

  test("gives damaged text either probes or a diagnostic", () => {
    const position = fc.nat(awkward.length);
    const damage = fc.property(
      position,
      fc.nat(40),
      fc.constantFrom(...'{}();:,"@<.', "", "/*"),
      (at, length, text) => {
        const damaged = Buffer.concat([
          awkward.subarray(0, at),
          Buffer.from(text),
          awkward.subarray(at + length),
        ]);
        try {
          withProbes(damaged, { timeline: true });
        } catch (error) {
          if (error instanceof KclockError) return;
          throw error;
        }
        expect(Buffer.from(writePtx(readPtx(damaged))).equals(damaged)).toBe(true);
      },
    );
    fc.assert(damage, { numRuns: 500 });
  });
});

describe("the editor", () => {
  describe("in PTX of a version to come", () => {
    const outcomeOf = (body, head = "", before = "") => {
      const text = moduleOf(`${before}.func f() { ret; }\n.entry k() ${head} {\nagain:\n${body}\nret;\n}`);
      return withProbes(text.replace("8.0", "19.0")).kernels.get("k");
    };

    test("passes over a new instruction that computes", () => {
      expect(outcomeOf("tensor.fold.f8 %a, [%b]; bar.sync 0; membar.gl;").sites).toHaveLength(1);
    });

    test.for([
      ["loop.dec", ["loop.dec %count, again;"]],
      ["tailcall", ["tailcall f;"]],
      ["retire", ["@%p retire;"]],
      ["exit.warp", ["exit.warp;"]],
      [".hint", [".hint 1\nexit;"]],
      [".threadsarewarps", ["", ".threadsarewarps"]],
      [".mode", ["", "", ".mode 1;"]],
    ])("leaves a kernel alone that has %s", ([novelty, parts]) => {
      expect(outcomeOf(...parts).refusal).toContain(`it has ${novelty}, which is newer than kclock`);
    });
  });

  test("refuses its own output", () => {
    expect(() => withProbes(withProbes(awkward).code)).toThrow(/has kclock's probes already/);
  });

  test("leaves the header's kernels alone", () => {
    const ptx = moduleOf(`.global .u64 kc_detail_recorder;
      .func f() { .reg .b64 %a; ld.global.u64 %a, [kc_detail_recorder]; ret; }
      .entry marked() { call f; ret; } .entry kc_detail_copy() { ret; } .entry k() { ret; }`);
    expect(kernelsOf(read(ptx)).map(({ recordsItself }) => recordsItself)).toEqual([true, true, false]);
    const { kernels, code } = withProbes(ptx);
    expect([...kernels.keys()]).toEqual(["k"]);
    expect(Buffer.from(code).toString()).toContain(".entry marked() { call f; ret; }");
  });

  test("lets a kernel that can take no probes cost only itself", () => {
    const kernels = probed(`.func f() { exit; }
      .entry lost() { bra NOWHERE; }
      .entry pointer() { .reg .b64 %f; mov.u64 %f, f; p: .callprototype _ (); call %f, p; ret; }
      .entry k() { ret; }`);
    expect(Object.fromEntries(kernels)).toMatchObject({
      lost: { refusal: expect.stringContaining('in lost, the label "NOWHERE" is not defined') },
      pointer: {
        refusal: "f can end a thread where no probe sees it, since it may be called through a pointer",
      },
      k: { place: 0 },
    });
  });

  test("copies no function whose variables would then exist twice", () => {
    const ptx = moduleOf(".func f() { .global .u32 count; bar.sync 0; ret; } .entry k() { call f; ret; }");
    const { code, kernels } = withProbes(ptx);
    expect(
      Buffer.from(code)
        .toString()
        .match(/\.global \.u32 count/g),
    ).toHaveLength(1);
    expect(kernels.get("k").sites.map(({ name }) => name)).toEqual(["f() in k"]);
    expect(kernels.get("k").notes[0].message).toMatch(
      /"barrier in f" cannot be timed: a function with variables/,
    );
  });

  test("times a recursive function only from outside", () => {
    const body = "{ .reg .pred %p; bar.sync 0; @%p call f; ret; }";
    expect(siteNames(`.func f() ${body} .entry k() { call f; ret; }`)).toEqual(["f() in k"]);
  });

  test("takes a loop that works between two tests of an mbarrier for a loop", () => {
    const loop = "TOP: fma.rn.f32 %f, %f, %f, %f; mbarrier.test_wait.b64 %p, [%a], %s; @!%p bra TOP;";
    expect(siteNames(`.entry k() { ${loop} bar.arrive 1, 64; barrier.cluster.wait; ret; }`)).toEqual([
      "loop in k",
      "barrier in k",
    ]);
  });

  test("shows no source that has changed in size", () => {
    const file = scratchFile("k.cu", "four");
    const sourcesAt = (bytes) =>
      probed(`.file 1 "${file}", 0, ${bytes} .entry k() { .loc 1 1 0 bar.sync 0; }`).get("k").sources;
    expect([sourcesAt(4), sourcesAt(5)]).toEqual([[{ file, text: "four" }], []]);
  });
});

describe("lanes may leave a loop apart", () => {
  const parting = "mov.u32 %t, %tid.x; setp.eq.u32 %q, %t, 0;";
  test.for([
    [false, "if its count is a parameter", "ld.param.u32 %n, [n];", ""],
    [true, "if its count is the thread's", "mov.u32 %n, %tid.x;", ""],
    [
      true,
      "if its count is set on one side of a branch",
      `${parting} mov.u32 %n, 4; @%q bra A; mov.u32 %n, 8; A:`,
      "",
    ],
    [true, "if its count is set under a guard", `${parting} mov.u32 %n, 4; @%q mov.u32 %n, 8;`, ""],
    [true, "if an unknown instruction gives its count", "future.b32 {%m, %n}, 1;", ""],
    [false, "if only some enter it", `${parting} @%q bra OUT; mov.u32 %n, 4;`, ""],
    [
      false,
      "if they part and meet inside it",
      `${parting} mov.u32 %n, 4;`,
      "@%q bra A; add.u32 %t, %t, 1; A:",
    ],
    [true, "if some skip its count", `${parting} mov.u32 %n, 4;`, "@%q bra A; add.u32 %i, %i, 1; A:"],
    [true, "if some break", `${parting} mov.u32 %n, 4;`, "@%q bra OUT;"],
    [true, "if some return", `${parting} mov.u32 %n, 4;`, "@%q ret;"],
    [
      true,
      "if only some ask whether to break",
      `${parting} mov.u32 %n, 4;`,
      "@%q bra A; setp.eq.u32 %u, %i, 2; @%u bra OUT; A:",
    ],
  ])("is %s %s", ([expected, , before, inside]) => {
    const { nodes } = probed(`.entry k(.param .u32 n) { ${before} mov.u32 %i, 0;
      TOP: ${inside} add.u32 %i, %i, 1; setp.lt.u32 %p, %i, %n; @%p bra TOP; OUT: membar.gl; ret; }`).get(
      "k",
    );
    expect(nodes.map(({ endsApart = false }) => endsApart)).toEqual([expected]);
  });
});
