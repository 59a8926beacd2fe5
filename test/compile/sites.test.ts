/** Automatic sites in SPIR-V: their validity, names, lines and text. */

import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { instrument } from "../../src/index.ts";
import { Op } from "../../src/languages/spirv/core/grammar.generated.ts";
import { readSpirv } from "../../src/languages/spirv/core/read.ts";
import { numberedLines } from "../../src/planner/source.ts";
import { instrumentOffline, loadKernel } from "../../src/toolchains/kernel-files/kernel-file.ts";
import { randomShader } from "../support/random/shader.ts";
import {
  describeEach,
  glsl,
  kclock,
  need,
  refusal,
  scratchFile,
  shader,
  system,
  toolchains,
} from "../support/tools.ts";
import { toSsa } from "../support/vulkan/passes.ts";

const all = { probes: ["all"] };
const probed = (file, options = {}) =>
  instrumentOffline(readSpirv(readFileSync(file)), { ...all, ...options });
const listed = ({ sites }) => sites.map(({ name, line }) => `${name} ${line}`);
const codes = ({ notes }) => notes.map(({ code }) => code);
const assembled = (name, tools = system) =>
  tools.assemble(readFileSync(shader(name), "utf8"), "--target-env", "vulkan1.1");

describeEach("with %s", toolchains, (tools) => {
  function expectValid(file) {
    for (const timeline of [false, true]) {
      const { code, nodes } = probed(file, { timeline, maxSites: 256 });
      expect(nodes.length).toBeGreaterThan(0);
      tools.validate(scratchFile("probed.spv", code));
    }
  }

  test("random shaders are valid with every probe in: as compiled, in SSA form and optimised", () => {
    for (let seed = 0; seed < 15; seed++) {
      const module = tools.compile(randomShader(seed, 16, { overlaps: seed % 2 === 1 }), "-g");
      for (const file of [module, toSsa(module), tools.optimise(module)]) expectValid(file);
    }
  });

  test.for(["spirv1.0", "spirv1.4", "spirv1.6"])("every way out of a loop is valid in %s", (version) => {
    const module = tools.compile(shader("exits.comp"), "-g", "--target-env", version);
    for (const file of [module, toSsa(module), tools.optimise(module)]) expectValid(file);
  });

  test("every way out of a loop is valid with non-semantic debug information", () => {
    expectValid(tools.compile(shader("exits.comp"), "-gVS"));
  });

  test.for(["escapes.spvasm", "bare-loops.spvasm"])("%s is valid with every probe in", (name) => {
    expectValid(assembled(name, tools));
  });

  test.for(["-g", "-gVS"])("%s gives sites their lines, and the lines their text", (flag) => {
    const result = probed(tools.compile(shader("matmul.comp"), flag));
    expect(listed(result)).toEqual([
      "loop 1 in main 18",
      "barrier 1 in main 21",
      "loop 2 in main 22",
      "barrier 2 in main 23",
    ]);
    expect(result.sources).toEqual([
      { file: shader("matmul.comp"), text: readFileSync(shader("matmul.comp"), "utf8") },
    ]);
    expect(result.notes).toEqual([]);
    tools.validate(scratchFile("probed.spv", result.code));
  });

  test("a site in an included file has that file's line and text, however long the file is", () => {
    const source = glsl('#include "wait.glsl"\nvoid main() { wait(); }');
    const text = `${"// padding\n".repeat(30_000)}void wait() { barrier(); }\n`;
    writeFileSync(join(dirname(source), "wait.glsl"), text);
    const result = probed(tools.compile(source, "-g"));
    expect(listed(result)).toEqual(["wait() in main 6", "barrier in wait 30001"]);
    expect(result.sources.find(({ file }) => file === result.sites[1].file).text).toBe(text);
  });

  test("KC_KEEP takes a value of any type, in GLSL and HLSL", () => {
    const values = ["float16_t(x)", "i8vec2(x)", "int64_t(x)", "bvec2(x)", "mat3(x)", "sized", "1"];
    const source = glsl(`#extension GL_EXT_shader_explicit_arithmetic_types : require
      layout(constant_id = 0) const int length = 3;
      void main() {
        const float x = gl_WorkGroupID.x; float sized[length];
        KC_BEGIN("all"); ${values.map((value) => `KC_KEEP(${value});`).join(" ")} KC_END("all");
      }`);
    expectValid(tools.compile(source));
    const hlsl = scratchFile(
      "keep.hlsl",
      `#include "kclock/kclock.hlsl"
      [numthreads(4, 1, 1)] void main(uint3 lane : SV_GroupThreadID) { KC_MARK("here"); KC_KEEP(lane); }`,
    );
    const module = tools.compile(hlsl, "-D", "-S", "comp", "-e", "main");
    expect(probed(module, {}).sites).toMatchObject([{ name: "here", kind: "mark" }]);
    expectValid(module);
  });

  test("HLSL's markers pair up, and with KC_DISABLE leave no trace", () => {
    const compile = (...flags) =>
      tools.compile(shader("zones.hlsl"), "-D", "-S", "comp", "-e", "main", ...flags);
    expect(listed(probed(compile("-g"), { probes: ["loops", "barriers"] }))).toEqual([
      "all 15",
      "scramble 7",
      expect.stringMatching(/^loop in \w+ 8$/),
      expect.stringMatching(/^barrier in \w+ 17$/),
    ]);
    expectValid(compile());
    expect(tools.disassemble(compile("-DKC_DISABLE"))).not.toMatch(/NonSemantic/);
  });
});

test("a zone ends before the last return, though spirv-opt has put debug information after that", {
  tags: "full",
}, (context) => {
  const [, tools] = toolchains;
  need(context, tools.missing);
  const source = glsl(`
    layout(binding = 0) buffer B { uint n; };
    void main() {
      KC_BEGIN("search");
      for (uint i = 0; i < n; i++) if (i == gl_WorkGroupID.x) { KC_END("search"); return; }
      n = 0;
    }`);
  const module = tools.optimise(tools.compile(source, "-gVS"), "--ssa-rewrite");
  expect(tools.disassemble(module)).toMatch(/OpReturn\n.*DebugNoScope\n\s*OpFunctionEnd/);
  tools.validate(scratchFile("probed.spv", probed(module).code));
});

describe("a return inside loops", () => {
  const apartLoops = (file) => {
    const { sites, nodes } = probed(file, { probes: ["loops"] });
    return nodes.filter((node) => node.endsApart).map((node) => sites[node.site].name);
  };

  test("is timed after them, unless it would pass by a value that is used there", () => {
    const module = system.compile(shader("exits.comp"));
    expect(apartLoops(module)).toEqual([]);
    expect(apartLoops(toSsa(module))).toEqual(["loop in beforeDefinition"]);
  });

  test("stays where it is if they are not timed", () => {
    const module = system.compile(shader("exits.comp"));
    const phisWith = (probes) =>
      readSpirv(probed(module, { probes }).code).instructions.filter(({ opcode }) => opcode === Op.Phi)
        .length;
    expect(phisWith(["calls"])).toBe(phisWith([]));
    expect(phisWith(["loops"])).toBeGreaterThan(phisWith([]));
  });
});

describe("without debug information", () => {
  test("sites are numbered in their functions, and the note names the flag", () => {
    const result = probed(system.compile(shader("ratio.comp")));
    expect(listed(result)).toEqual(
      ["one", "work() 1 in main", "loop in work", "two", "work() 2 in main", "four", "work() 3 in main"].map(
        (name) => `${name} null`,
      ),
    );
    expect(result.notes).toMatchObject([{ code: "no-lines", help: expect.stringContaining("-g (glslang") }]);
  });

  test("functions without names are numbered too, and overloads stay apart", () => {
    const source = glsl(
      "void f(int a) { barrier(); } void f(uint a) { barrier(); } void main() { f(1); f(1u); }",
    );
    const names = (...flags) => probed(system.compile(source, ...flags)).sites.map(({ name }) => name);
    expect(names()).toEqual(["f() in main", "barrier in f", "f#2() in main", "barrier in f#2"]);
    expect(names("-g0")).toEqual([
      "function2() in main",
      "barrier in function2",
      "function3() in main",
      "barrier in function3",
    ]);
  });

  test("lines without text get a note of their own, and zones alone get none", () => {
    expect(codes(probed(system.compile(shader("matmul.comp"), "-gV")))).toEqual(["no-source"]);
    expect(codes(probed(system.compile(shader("ratio.comp")), { probes: [] }))).toEqual([]);
  });
});

describe("the text of a line", () => {
  const source = () => glsl("// größe\n\n// 日本\nvoid main() {\n  barrier(); // é\n}");

  test("is whole when kclock compiles, whatever glslang makes of characters that are not ASCII", async () => {
    const { sources } = instrumentOffline(await loadKernel(source(), {}), all);
    expect(numberedLines(sources[0]).get(9)).toBe("  barrier(); // é");
  });

  test("is the file's if glslang has garbled it, unless the file has changed since", () => {
    const file = source();
    const [text, module] = [readFileSync(file, "utf8"), system.compile(file, "-g")];
    expect(probed(module).sources).toEqual([{ file, text }]);
    writeFileSync(file, text.replace("main", "Main"));
    expect(text.startsWith(probed(module).sources[0].text)).toBe(true);
  });

  test("follows #line, and is absent where two lines have one number", () => {
    const text = 'a\r\nb\r\n#line 2\r\nc\r\nd\r\n#line 1 "other.glsl"\r\ne\r\n#line 9 "dir/own.comp"\r\nf';
    expect(Object.fromEntries(numberedLines({ file: "own.comp", text }))).toEqual({
      1: "a",
      2: null,
      3: "d",
      9: "f",
    });
  });
});

test.for([
  [/barrier/, [21, 23]],
  [/^22$/, [22]],
  [/matmul\.comp:(18|23)$/, [18, 23]],
  [/^matmul/, [18, 21, 22, 23]],
  [/shaders/, []],
  [/shaders\/matmul/, [18, 21, 22, 23]],
])("--sites %s picks by name, file or line", ([sites, lines]) => {
  const result = probed(system.compile(shader("matmul.comp"), "-g"), { probes: undefined, sites });
  expect(result.sites.map(({ line }) => line)).toEqual(lines);
});

test("unknown instructions and instruction sets inside a loop pass through", () => {
  const text = readFileSync(shader("bare-loops.spvasm"), "utf8")
    .replace("OpMemoryModel", '%set = OpExtInstImport "NonSemantic.Unheard.Of"\n$&')
    .replace("%nextSum = ", "%odd = OpExtInst %void %set 77 %turn\n%late = OpCopyObject %uint %turn\n$&");
  const bytes = readFileSync(system.assemble(text, "--target-env", "vulkan1.1"));
  const [extended, copy] = readSpirv(bytes).instructions.filter(
    ({ opcode }) => opcode === Op.ExtInst || opcode === Op.CopyObject,
  );
  bytes.writeUInt16LE(0xfff0, 4 * copy.offset);
  const { code, sites } = instrument(bytes, all);
  expect(sites).toHaveLength(2);
  expect(
    Buffer.from(code).includes(bytes.subarray(4 * extended.offset, 4 * (copy.offset + copy.length))),
  ).toBe(true);
});

describe("`kclock instrument` lists", () => {
  const run = (file, ...flags) => kclock(["instrument", file, "-o", scratchFile("probed"), ...flags]);
  const sitesIn = ({ stdout }) =>
    JSON.parse(stdout).kernels.map((kernel) => [kernel.name, listed(kernel), kernel.footprint]);

  test("for each entry point, only the sites that it can reach", () => {
    expect(sitesIn(run(assembled("two-entries.spvasm"), "--json"))).toEqual([
      ["first", ["shared null"], null],
      ["second", ["shared null", "own null"], null],
    ]);
  });

  test("each kernel of an OpenCL program, as text and as JSON", () => {
    const source = scratchFile(
      "two.cl",
      `kernel void plain(global int* out) { out[0] = 1; }
       kernel void looping(global int* out) {
         for (int at = 1; at < out[0]; at++) out[at] = at;
       }`,
    );
    expect(run(source, "--probes", "loops")).toMatchObject({
      stdout: "",
      stderr:
        "plain: probes only at its entry and exit\nlooping: 1 site\n  loop  loop in looping  two.cl:3\n",
    });
    const json = run(source, "--probes", "loops", "--json");
    expect([sitesIn(json), json.stderr]).toEqual([
      [
        ["plain", [], null],
        ["looping", ["loop in looping 3"], null],
      ],
      "",
    ]);
  });
});

describe("`kclock instrument --probes`", () => {
  test("leaves a function that another stage calls as it is, and says so", () => {
    const [module, output] = [assembled("two-stages.spvasm"), scratchFile("probed.spv")];
    const { status, stderr } = kclock(["instrument", module, "-o", output, "--probes", "calls, loops"]);
    expect([status, stderr]).toEqual([
      0,
      expect.stringMatching(/"loop in add" cannot be timed: another shader stage/),
    ]);
    system.validate(output);
    const wordsOf = (file, position) =>
      [...readSpirv(readFileSync(file)).functions.values()][position].instructions.map((found) => [
        ...found.words(),
      ]);
    const isUntouched = (position) => String(wordsOf(output, position)) === String(wordsOf(module, position));
    expect([0, 1, 2].map(isUntouched)).toEqual([true, false, true]);
  });

  test.for([
    [["--probes", "loop"], /--probes has "loop"\n.*calls, loops and barriers/],
    [["--probes", ""], /--probes has ""/],
    [["--max-sites", 257], /from 1 to 256/],
    [["--sites", "("], /Invalid regular expression/],
  ])("refuses %j", ([options, message]) => {
    expect(
      refusal(["instrument", shader("tally.comp"), "-o", scratchFile("probed.spv"), ...options]),
    ).toMatch(message);
    expect(refusal(["record", ...options, "--", "true"])).toMatch(message);
  });
});
