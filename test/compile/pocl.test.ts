/** Which kernels get sites on PoCL, and that the others get no probes. */

import { beforeEach, describe, expect, test } from "vitest";
import { missingLlvm, spirv } from "../support/header/lowering.ts";
import { pocl3, pocl7 } from "../support/opencl/runtimes.ts";
import { allSites, edit, kernelIn, macrosOn, partedSites } from "../support/opencl/sources.ts";
import { probed, translated } from "../support/opencl/twins.ts";
import { missingCommand, need, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => need(context, missingCommand("clang-15")));

/** The statements are on line 2, and a loop that could be timed follows. */
const kernelWith = (
  statements: string,
) => `kernel void k(global uint* out, uint n) { const uint id = get_global_id(0);
  ${statements}
  for (uint turn = 0; turn < n; turn++) out[id] *= 3; }`;

const wait = "barrier(CLK_LOCAL_MEM_FENCE);";

async function refusalOn(macros, statements) {
  const { sites, notes } = kernelIn(await edit(kernelWith(statements), { choice: allSites, macros }), "k");
  expect(sites.length === 0).toBe(notes.some(({ message }) => message.includes("PoCL may miscompile that")));
  return sites.length === 0 && notes.at(-1).message;
}

test.for([
  ["if (n) goto in; do { out[id]++; in:; } while (out[id] < 9);", "a loop that can be entered in its middle"],
  ["switch (n) { default: do { case 1: out[id]++; } while (out[id] < 9); }", "entered in its middle"],
  ["if (id > n) for (;;) out[id]++;", "a loop without end at program.cl:2"],
  ["if (id > n) __builtin_trap();", "a call of __builtin_trap() at program.cl:2"],
  ["if (id > n) __builtin_unreachable();", "a call of __builtin_unreachable()"],
])("no PoCL gets a site after `%s`, and other runtimes do", async ([statements, reason]) => {
  for (const runtime of [pocl3, pocl7])
    expect(await refusalOn(macrosOn(runtime), statements)).toContain(reason);
  expect(await refusalOn({}, statements)).toBe(false);
});

test.for([
  ["switch (id & 3) { case 0: out[id]++; case 1: case 2: case 3: out[id]++; }", "a switch"],
  [
    "if (id == 1) out[0]++; else if (2 == id) out[1]++; else if (id == 3) out[2]++;",
    "tests that may become one",
  ],
  ["for (uint way = 0; way < 4; way++) if ((id & 3) == way) out[id] = way;", "may become a switch"],
  ["if (n > 9) return;", "a loop or a barrier that depends on the branch at program.cl:2"],
  ["if (n > 9) barrier(CLK_LOCAL_MEM_FENCE);", "depends on the branch"],
])("only the old PoCL gets no site in a kernel with a barrier and `%s`", async ([statements, reason]) => {
  expect(await refusalOn(macrosOn(pocl3), `${wait} ${statements}`)).toContain(reason);
  expect(await refusalOn(macrosOn(pocl7), `${wait} ${statements}`)).toBe(false);
});

test("without a barrier of its own, such a kernel gets its sites and still no barrier", async () => {
  const code = kernelWith("if (n > 9) return;");
  const kernel = kernelIn(await edit(code, { choice: allSites, macros: macrosOn(pocl3) }), "k");
  expect([kernel.sites.length, partedSites(kernel)]).toEqual([1, kernel.sites]);
});

test("the old PoCL gets no site beside a helper that tests for any value", async () => {
  const code = `bool is(uint a, uint b) { return a == b; } ${kernelWith(`${wait} if (is(id, 1)) out[0]++;`)}`;
  const { sites, notes } = kernelIn(await edit(code, { choice: allSites, macros: macrosOn(pocl3) }), "k");
  expect([sites, notes[0].message]).toEqual([[], expect.stringContaining("may become a switch")]);
});

test.for([
  "if (n > 9) out[id]++;",
  "if (id == 0) for (uint turn = 0; turn < n; turn++) out[turn]++;",
  "for (uint turn = 0; turn < n; turn++) { barrier(CLK_LOCAL_MEM_FENCE); if (id < turn) out[id]++; }",
])("the old PoCL keeps its sites after `%s`", async (statements) => {
  expect(await refusalOn(macrosOn(pocl3), statements)).toBe(false);
});

const loop = "for (uint turn = 0; turn < n; turn++) out[id] *= 3;";

describe.for([
  loop,
  `barrier(CLK_LOCAL_MEM_FENCE); ${loop}`,
  `if (id > n) __builtin_unreachable(); ${loop}`,
  "if (id > n || id < 2) return; out[0] = id == 3 ? out[1] : out[2];",
  "pick(out, id);",
])("without sites, a kernel with `%s`", (statements) => {
  const source = `void pick(global uint* out, uint id) { if (id) out[id]++; }
    kernel void k(global uint* out, uint n) { const uint id = get_global_id(0); ${statements} out[id] *= n; }`;

  test("keeps its calls and branches in OpenCL C", async () => {
    const { code } = await edit(source, { macros: macrosOn(pocl7), wrapsGroups: true });
    const [before, after] = [source, code].map((text) => {
      const flags = ["--target=spir64", "-S", "-emit-llvm", "-O0", "-o", "-"];
      const { stdout } = succeed(["clang-15", ...flags, scratchFile("k.cl", text)]);
      return stdout.match(/define[^\n]* spir_kernel .*?\n}/s)[0].match(/^ .*\b(call|br|ret)\b/gm).length;
    });
    expect(after).toBe(before);
  });

  test("keeps its calls, conditions and barriers in SPIR-V", { tags: "full" }, (context) => {
    need(context, missingLlvm || spirv.missing);
    const module = translated(scratchFile("k.cl", source), "-O0");
    const functions = spirv.disassemble(probed(module, { wrapsGroups: true }).file).split("OpFunctionEnd");
    const [before, after] = ["OpIMul", "%kclockBare_2_1_k = "].map((word) =>
      functions
        .find((body) => body.includes(word))
        .match(/Op(FunctionCall|BranchConditional|ControlBarrier|Return)/g),
    );
    expect(after).toEqual(before);
  });
});

test("in SPIR-V, PoCL gets no site beside a way that is never taken, and other runtimes do", {
  tags: "full",
}, (context) => {
  need(context, missingLlvm || spirv.missing);
  const module = translated(scratchFile("k.cl", kernelWith("if (n > 99) __builtin_unreachable();")), "-O0");
  const on = (clockForm) => probed(module, { probes: ["loops"], clockForm }).kernels.get("k");
  expect(on("import").sites).toHaveLength(1);
  expect(on("cycle-counter")).toMatchObject({ sites: [] });
  expect(on("cycle-counter").notes[0].message).toContain("a way that is never to be taken");
});
