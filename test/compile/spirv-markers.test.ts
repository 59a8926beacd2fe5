/** How markers are spelled in SPIR-V. */

import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { findMarkers } from "../../src/languages/spirv/core/markers.ts";
import { readSpirv } from "../../src/languages/spirv/core/read.ts";
import { instrumentOffline } from "../../src/toolchains/kernel-files/kernel-file.ts";
import { includeFlag } from "../support/header/compilers.ts";
import { translated } from "../support/opencl/twins.ts";
import {
  describeEach,
  execute,
  glsl,
  missingCommand,
  need,
  scratch,
  scratchFile,
  system,
  toolchains,
} from "../support/tools.ts";

const moduleOf = (file) => readSpirv(readFileSync(file));
const markersIn = (file) =>
  [...findMarkers(moduleOf(file)).values()].map(
    ({ kind, name, payload }) => `${kind} ${name}${payload ? " with" : ""}`,
  );

describeEach("with %s", toolchains, (tools) => {
  test.for(["-g", "-gVS"])("a call of an empty function is a marker and no call site, with %s", (flag) => {
    const module = tools.compile(
      glsl(`
        layout(binding = 0) buffer B { uint n; };
        void kc_begin_pass_1(int tile) {}
        void kc_end_pass_1() {}
        void kc_mark_pass_2(const uint tile) {}
        void kc_mark_pass(float weight) {}
        void kc_begin_frame() { n++; }
        void main() {
          kc_begin_pass_1(int(n)); kc_mark_pass_2(n); kc_mark_pass(1); kc_begin_frame(); kc_end_pass_1();
        }`),
      flag,
    );
    expect(markersIn(module)).toEqual(["begin pass_1 with", "mark pass_2 with", "mark pass", "end pass_1"]);
    const { sites, code } = instrumentOffline(moduleOf(module), { probes: ["calls"], timeline: true });
    expect(sites.map(({ name }) => name)).toEqual(["pass_1", "pass_2", "pass", "kc_begin_frame() in main"]);
    tools.validate(scratchFile("probed.spv", code));
  });
});

test.for([
  ["_Z12kc_mark_loadv", "load"],
  ["_ZN12_GLOBAL__N_15tiles12kc_mark_loadEv", "load"],
  ["_Z12kc_mark_loadIN2ns4TileEEvv", "load"],
  ["_ZL12kc_mark_loadv.12", "load"],
  ["kc_mark_load.1", "load"],
  ["Tiles.kc_mark_load", "load"],
  ["tiles::kc_mark_größe_", "größe_"],
  ["my_kc_mark_load", undefined],
  ["kc_mark_", undefined],
  ["kc_mark_load::helper", undefined],
  ["_Z4callIN2ns12kc_mark_loadEEvv", undefined],
])("a function named %s marks %s", ([symbol, name]) => {
  const module = system.assemble(`
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpName %empty "${symbol}"
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %empty = OpFunction %void None %type  %1 = OpLabel  OpReturn  OpFunctionEnd
    %main = OpFunction %void None %type  %2 = OpLabel  %3 = OpFunctionCall %void %empty  OpReturn  OpFunctionEnd`);
  expect(markersIn(module)).toEqual(name ? [`mark ${name}`] : []);
});

test("a function that Clang has not optimised is still empty", { tags: "full" }, (context) => {
  need(context, missingCommand("llvm-spirv-15"));
  const source = scratchFile(
    "kernel.cl",
    "void kc_mark_tile(uint tile) {}\nkernel void k(uint tile) { kc_mark_tile(tile); }",
  );
  expect(markersIn(translated(source, "-O0", "-g"))).toEqual(["mark tile with"]);
});

const languages = {
  GLSL: (body) => [glsl(`layout(binding = 0) buffer B { uint n[2]; };\nvoid main() { ${body} }`)],
  HLSL: (body) => [
    ...[
      scratchFile(
        "kernel.hlsl",
        `#include "kclock/kclock.hlsl"\nRWStructuredBuffer<uint> n;\n[numthreads(1, 1, 1)] void main() { ${body} }`,
      ),
    ],
    ...["-D", "-S", "comp", "-e", "main"],
  ],
};

describeEach("with %s", toolchains, (tools) => {
  describe.for(Object.entries(languages))("in %s", ([, source]) => {
    const compile = (body, ...flags) => tools.compile(...source(body), ...flags);
    function errorOf(body, ...flags) {
      const [file, ...own] = source(body);
      const command = [tools.tool("glslangValidator"), "-V", includeFlag, ...own, ...flags, file];
      const { status, stdout, stderr } = execute(command, { cwd: scratch() });
      expect(status).not.toBe(0);
      return stdout + stderr;
    }
    const marked =
      'if (n[0] > 0) KC_MARK_WITH("m", 2.5); else n[0] = 7; KC_BEGIN_WITH("z", n[1]++); KC_END("z");';

    test("payloads survive the optimiser", () => {
      expect(markersIn(tools.optimise(compile(marked)))).toEqual(["mark m with", "begin z with", "end z"]);
    });

    test("with KC_DISABLE a payload is checked, and not evaluated", () => {
      const text = tools.disassemble(tools.optimise(compile(marked, "-DKC_DISABLE")));
      expect(text).not.toMatch(/NonSemantic|OpIAdd/);
      expect(text).toMatch(/OpStore %\w+ %uint_7/);
      expect(errorOf('KC_MARK_WITH("m", misspelt);', "-DKC_DISABLE")).toContain("misspelt");
    });

    test("KC_ZONE is an error that says what to write", () => {
      expect(errorOf('KC_ZONE("z");')).toContain("write_KC_BEGIN_and_KC_END");
    });
  });
});
