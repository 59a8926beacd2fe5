/** The editor of kernel-model SPIR-V, judged by the validator and by what it decides to time. */

import { readFileSync } from "node:fs";
import { beforeEach, describe, expect, test } from "vitest";
import { Op } from "../../src/languages/spirv/core/grammar.generated.ts";
import { readSpirv } from "../../src/languages/spirv/core/read.ts";
import { clockModule, count, missingLlvm, spirv, testModule } from "../support/header/lowering.ts";
import { partedSites } from "../support/opencl/sources.ts";
import { fromLlc, probed, translated } from "../support/opencl/twins.ts";
import { compiled, missingCommand, need, scratchFile, system } from "../support/tools.ts";

const all = { probes: ["all"] };
const source = testModule("twins.cl");
const everyKernel = "-DEVERY_KERNEL";
const siteNames = ({ kernels }, kernel) => kernels.get(kernel).sites.map(({ name }) => name);
const assembled = (name) => spirv.assemble(readFileSync(testModule(name)), "--target-env", "spv1.4");

test.for(["work_group", "sub_group"])(
  "Debian's validator accepts probes by %s, at the sites that a kernel has",
  (stream, context) => {
    need(context, missingCommand("clang-15") || missingCommand("llvm-spirv-15") || system.missing);
    const flags = [
      "--target=spir64",
      "-cl-std=CL2.0",
      "-O0",
      "-Xclang",
      "-no-opaque-pointers",
      "-c",
      "-emit-llvm",
    ];
    const module = compiled(
      ["llvm-spirv-15", compiled(["clang-15", ...flags, source], "twins.bc")],
      "twins.spv",
    );
    system.validate(module, "spv1.4");
    // This validator takes any module with OpReadClockKHR for a shader, so that form is left to the newer one.
    for (const clockForm of ["import", "cycle-counter"]) {
      const program = probed(module, { ...all, stream, clockForm, timeline: true, tools: system });
      expect(siteNames(program, "nested")).toEqual(
        expect.arrayContaining(["churn() in nested", "loop in churn", "loop in nested", "twice() in nested"]),
      );
    }
  },
);

describe("with compilers and the validator", { tags: "full" }, () => {
  beforeEach((context) => need(context, missingLlvm || spirv.missing));

  test.for([
    ["the translator", () => translated(source, "-O0", everyKernel)],
    ["LLVM's back end", () => fromLlc(source, "-O2", everyKernel)],
    ["32-bit addresses", () => translated(source, "-O0", everyKernel, "--target=spir")],
    ["assembly", () => assembled("tangles.spvasm")],
  ] as const)(
    "every kind of probe in a module from %s is valid, and all that it had stays",
    ([, compile]) => {
      const module = compile();
      spirv.validate(module, "spv1.4");
      const before = readSpirv(readFileSync(module)).instructions.map((instruction) =>
        instruction.words().join(),
      );
      for (const stream of ["work_group", "sub_group"]) {
        for (const clockForm of ["instruction", "import", "cycle-counter"]) {
          const clocks = { cycle: "sub_group", steady: clockForm === "import" ? null : "device" };
          const { code } = probed(module, {
            ...all,
            stream,
            clockForm,
            clocks,
            timeline: true,
            readsCore: true,
            electsLanes: true,
            everyGroup: 2,
          });
          const after = new Set(
            readSpirv(code).instructions.map((instruction) => instruction.words().join()),
          );
          expect(before.filter((words) => !after.has(words))).toEqual([]);
        }
      }
    },
  );

  test("a twin has a new name, its kernel's execution modes and decorations, and no more local memory", () => {
    const module = assembled("tangles.spvasm");
    const { file, kernels, hasState } = probed(module, all);
    expect([kernels.get("tangles").entry, hasState]).toEqual(["kclock_tangles_", true]);
    const text = spirv.disassemble(file);
    expect(text).toContain("OpExecutionMode %kclock_tangles_ LocalSize 4 1 1");
    expect(["FuncParamAttr NoAlias", "OpGroupDecorate", "Export"].map((part) => count(text, part))).toEqual([
      2, 2, 1,
    ]);
    expect(text).not.toMatch(/ Workgroup\b/);
    expect(probed(translated(source, "-O0", everyKernel)).hasState).toBe(false);
  });

  test.for([
    ["get_local_size(0)", false],
    ["work_group_reduce_add(*out)", false],
    ["(barrier(CLK_LOCAL_MEM_FENCE), 1)", false],
    ["(sub_group_barrier(CLK_LOCAL_MEM_FENCE), 1)", true],
    ["get_sub_group_size()", true],
    ["sub_group_reduce_add(*out)", true],
  ])("a kernel with `%s` uses sub-groups: %s", ([value, usesSubGroups]) => {
    const file = scratchFile(
      "k.cl",
      `kernel void k(global uint* out) { *out = ${value}; }
      kernel void other(global uint* out) { *out = get_sub_group_id(); }`,
    );
    const program = probed(translated(file, "-O2", "-cl-std=CL2.0"), all);
    expect([program.kernels.get("k").usesSubGroups, program.usesSubGroups]).toEqual([usesSubGroups, true]);
  });

  test("a kernel that calls through a pointer may use any function's sub-groups", () => {
    expect(probed(assembled("pointer-call.spvasm"), all).kernels.get("k").usesSubGroups).toBe(true);
  });

  test("a loop with two ways in is timed, and a cycle that is no loop is listed", () => {
    const { sites, notes } = probed(assembled("tangles.spvasm"), { ...all, clockForm: "import" }).kernels.get(
      "tangles",
    );
    expect(sites.map(({ name }) => name).sort()).toEqual(["loop 1 in tangles"]);
    expect(notes.map(({ message }) => message)).toContain(
      '"loop 2 in tangles" cannot be timed: the loop can be entered in its middle',
    );
  });

  test("an unknown instruction costs only the kernel or the sites that hold it", () => {
    const module = readSpirv(readFileSync(translated(source, "-O0", everyKernel)));
    const spoiled = (opcode) => {
      const words = module.words.slice();
      const { offset } = module.instructions.find((instruction) => instruction.opcode === opcode);
      words[offset] = (words[offset] & 0xffff0000) | 0xfff0;
      return probed(scratchFile("unknown.spv", words), all).kernels;
    };
    const inKernel = spoiled(Op.ControlBarrier);
    expect(inKernel.get("reverse")).toEqual({ refusal: "kclock does not know the SPIR-V opcode 65520" });
    expect(inKernel.get("guarded")).toHaveProperty("entry");
    const { sites, notes } = spoiled(Op.ShiftRightLogical).get("reverse");
    expect(sites.map(({ name }) => name)).toContain("churn() in reverse");
    expect(notes[0].message).toBe(
      '"loop in churn" cannot be timed: kclock does not know the SPIR-V opcode 65520',
    );
  });

  test.for(["-O0", "-O2"])("at %s, a kernel that the header records or launches gets no twin", (level) => {
    const file = scratchFile(
      "header.cl",
      `global uint kc_detail_recorder[4], other;
       __attribute__((noinline)) void record(void) { ((uint*)kc_detail_recorder)[2]++; }
       kernel void direct(void) { kc_detail_recorder[0]++; }
       kernel void indirect(void) { record(); }
       kernel void kc_detail_drain(global uint* to) { *to = 1; }
       kernel void plain(void) { other++; }`,
    );
    const refused = { refusal: "the header records it" };
    expect(Object.fromEntries(probed(translated(file, level)).kernels)).toEqual({
      direct: refused,
      indirect: refused,
      kc_detail_drain: refused,
      plain: expect.objectContaining({ entry: "kclock_plain" }),
    });
  });

  test("a shader is refused", () => {
    expect(() => probed(clockModule({ isShader: true }))).toThrow(
      /the module is a shader.*run it on a Vulkan device/,
    );
  });

  test("an inlined barrier has the line of the user's call, and not that of SYCL's header", () => {
    const file = scratchFile(
      "inlined.cl",
      `#line 70 "/opt/include/sycl/barrier.hpp"
       static void wait(void) { barrier(CLK_LOCAL_MEM_FENCE); }
       #line 1 "user.cl"
       kernel void two(global int* values) {
         wait();
         values[get_global_id(0)]++;
         wait();
       }`,
    );
    const { sites } = probed(translated(file, "-O2", "-g"), all).kernels.get("two");
    expect(sites).toMatchObject(
      [2, 4].map((line) => ({ kind: "barrier", file: expect.stringMatching(/user\.cl$/), line })),
    );
  });

  describe.for(["-O0", "-O2"])("on a CPU, at %s", (level) => {
    test("a call gets barriers only where every work-item is sure to make it", () => {
      const { kernels } = probed(translated(testModule("uniformity.cl"), level), {
        probes: ["calls"],
        clockForm: "import",
      });
      const names = [...kernels.keys()];
      expect(names.length).toBeGreaterThan(15);
      for (const name of names) {
        const isWork = (site) => site.name.startsWith("work()");
        expect(kernels.get(name).sites.some(isWork), name).toBe(true);
        expect(partedSites(kernels.get(name)).some(isWork), name).toBe(!name.startsWith("together"));
      }
    });
  });
});
