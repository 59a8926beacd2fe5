import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { instrument, KclockError } from "../../src/index.ts";
import { computeEntryPoints, entryPoints } from "../../src/languages/spirv/core/entry-points.ts";
import { readSpirv } from "../../src/languages/spirv/core/read.ts";
import { writeSpirv } from "../../src/languages/spirv/core/write.ts";
import { calibrationKernel } from "../../src/languages/spirv/vulkan/calibration-kernel.ts";
import { instrumentSpirv } from "../../src/languages/spirv/vulkan/instrument.ts";
import { reflect } from "../../src/languages/spirv/vulkan/reflect.ts";
import { siteChoiceOf } from "../../src/planner/choice.ts";
import { randomShader } from "../support/random/shader.ts";
import {
  describeEach,
  glsl,
  kclock,
  refusal,
  scratchFile,
  shader,
  system,
  toolchains,
} from "../support/tools.ts";

const shaders = [
  ...readdirSync(shader(""))
    .filter((name) => name.endsWith(".comp"))
    .map(shader),
  join(root, "examples/mandelbrot.comp"),
];
const binding = {
  kernel: 513,
  controlAddress: 0x7f12_3456_0000n,
  ringAddress: 0x7f12_8000_0000n,
  ringSlots: 1024,
};
const settings = [
  { clocks: { cycle: "sub_group", steady: "device" }, cycleBits: 32, timeline: false, everyGroup: 1 },
  { clocks: { cycle: "sub_group", steady: null }, cycleBits: 20, timeline: true, everyGroup: 3 },
];

describeEach("with %s", toolchains, (tools) => {
  /** The module comes back bit for bit, and is valid with probes in. */
  function expectLaws(file, environment?) {
    const bytes = readFileSync(file);
    expect(bytes.equals(writeSpirv(readSpirv(bytes)))).toBe(true);
    for (const setting of settings) {
      const { code, problems } = instrumentSpirv(readSpirv(bytes), { ...setting, binding });
      expect(problems).toEqual([]);
      tools.validate(scratchFile("probed.spv", code), environment);
    }
  }

  test.for([
    ["spirv1.0", "vulkan1.1"],
    ["spirv1.1", "vulkan1.1"],
    ["spirv1.2", "vulkan1.1"],
    ["spirv1.3", "vulkan1.1"],
    ["spirv1.4", "vulkan1.1spv1.4"],
    ["spirv1.5", "vulkan1.2"],
    ["spirv1.6", "vulkan1.3"],
  ])("every shader as %s, before and after spirv-opt", ([version, environment]) => {
    for (const source of shaders) {
      const module = tools.compile(source, "-g", "--target-env", version);
      expectLaws(module, environment);
      expectLaws(tools.optimise(module), environment);
    }
  });

  test.for(["-g", "-gV"])("debug information from %s gives zones their lines", (flag) => {
    const module = tools.compile(shader("ratio.comp"), flag);
    expectLaws(module);
    expect(instrument(readFileSync(module)).sites).toMatchObject(
      [19, 22, 25].map((line) => ({ file: shader("ratio.comp"), line })),
    );
  });

  test("a shader that already has what probes need", () => {
    const source = glsl(`
      #pragma use_vulkan_memory_model
      #extension GL_KHR_memory_scope_semantics : require
      #extension GL_KHR_shader_subgroup_arithmetic : require
      #extension GL_EXT_shader_realtime_clock : require
      #extension GL_EXT_buffer_reference : require
      layout(buffer_reference) buffer Words { uvec4 words[]; };
      layout(push_constant) uniform Push { Words target; };
      void main() {
        KC_BEGIN("z");
        debugPrintfEXT("z", 5u);
        target.words[gl_SubgroupID] = uvec4(clockRealtime2x32EXT(), subgroupAdd(gl_NumSubgroups), gl_NumWorkGroups.x + gl_WorkGroupID.y);
        KC_END("z");
      }`);
    const module = tools.compile(source, "--target-env", "vulkan1.2");
    expectLaws(module);
    // Its own printf stays.
    expect(
      tools
        .disassemble(scratchFile("probed.spv", instrument(readFileSync(module)).code))
        .match(/OpExtInst /g),
    ).toHaveLength(1);
  });

  test.for(["vulkan1.0", "vulkan1.2"])(
    "several entry points for %s, together and one by one",
    (environment) => {
      let text = readFileSync(shader("two-entries.spvasm"), "utf8");
      if (environment === "vulkan1.0") {
        text = text
          .replace(/(OpEntryPoint.*") %data/g, "$1")
          .replace("OpExtension", 'OpExtension "SPV_KHR_storage_buffer_storage_class"\n$&');
      }
      const module = tools.assemble(text, "--target-env", environment);
      expectLaws(module);
      const { code, sites } = instrument(readFileSync(module), { entry: "first" });
      tools.validate(scratchFile("first.spv", code));
      expect([entryPoints(readSpirv(code)).length, sites.length]).toEqual([1, 1]);
    },
  );

  test("zones left through a switch, a one-block loop and a 64-bit selector", () => {
    expectLaws(tools.assemble(readFileSync(shader("escapes.spvasm"), "utf8"), "--target-env", "vulkan1.1"));
  });

  test("random shaders have the same zone tree before and after spirv-opt", () => {
    const pathsOf = (file) => {
      expectLaws(file);
      const { sites, nodes } = instrumentSpirv(readSpirv(readFileSync(file)), settings[0]);
      const pathOf = (node) =>
        node < 0 ? "" : `${pathOf(nodes[node].parent)}/${sites[nodes[node].site].name}`;
      return nodes.map((_, node) => pathOf(node)).sort();
    };
    for (let seed = 0; seed < 20; seed++) {
      const module = tools.compile(randomShader(seed, 8), "-g");
      expect(pathsOf(tools.optimise(module)), `seed ${seed}`).toEqual(pathsOf(module));
    }
  });

  test("the calibration kernel is valid", () => {
    tools.validate(scratchFile("calibration.spv", calibrationKernel(["device", "sub_group"])), "vulkan1.1");
  });

  test("with KC_DISABLE the markers leave no trace", () => {
    const text = tools.disassemble(tools.compile(shader("paths.comp"), "-DKC_DISABLE"));
    expect(text).not.toMatch(/non_semantic|NonSemantic|OpString/);
  });
});

describe("reading", () => {
  const module = () => readFileSync(system.compile(shader("paths.comp"), "-g"));

  test("a big-endian module stays big-endian", () => {
    const swapped = module().swap32();
    expect(swapped.equals(writeSpirv(readSpirv(swapped)))).toBe(true);
    expect(Buffer.from(instrument(swapped).code).swap32().equals(instrument(module()).code)).toBe(true);
  });

  test("an unknown instruction passes through", () => {
    const unknown = Buffer.from(Uint32Array.of((3 << 16) | 0xfff0, 0xdeadbeef, 7).buffer);
    const bytes = module();
    const at = 4 * [...readSpirv(bytes).functions.values()][0].instructions[0].offset;
    const { code } = instrument(Buffer.concat([bytes.subarray(0, at), unknown, bytes.subarray(at)]));
    expect(Buffer.from(code).includes(unknown)).toBe(true);
  });

  test("no damage causes anything but a diagnostic", () => {
    const bytes = module();
    const words = bytes.length / 4;
    const value = fc.oneof(
      fc.nat(400),
      fc.integer(),
      fc.tuple(fc.nat(9), fc.nat(400)).map(([length, opcode]) => (length << 16) | opcode),
    );
    const damage = fc.array(fc.tuple(fc.nat(words - 1), value), { maxLength: 3 });
    let refused = 0;
    fc.assert(
      fc.property(damage, fc.option(fc.nat(bytes.length), { freq: 2 }), (changes, length) => {
        const damaged = Buffer.from(bytes);
        for (const [word, content] of changes) damaged.writeInt32LE(content, 4 * word);
        try {
          const read = readSpirv(damaged.subarray(0, length ?? undefined));
          instrumentSpirv(read, settings[1]);
          instrumentSpirv(read, { ...settings[0], choice: siteChoiceOf({ probes: ["all"] }) });
          reflect(read, computeEntryPoints(entryPoints(read))[0]);
        } catch (error) {
          if (!(error instanceof KclockError)) throw error;
          refused++;
        }
      }),
      { numRuns: 4000, seed: 1 },
    );
    expect(refused).toBeGreaterThan(1000);
  });
});

describe("`kclock instrument`", () => {
  test("writes a valid module that reads the clock", () => {
    const output = scratchFile("probed.spv");
    expect(kclock(["instrument", system.compile(shader("matmul.comp")), "-o", output]).status).toBe(0);
    system.validate(output);
    const text = system.disassemble(output);
    expect(text.match(/ShaderClockKHR|SPV_KHR_shader_clock|OpReadClockKHR/g)).toHaveLength(2 + 4);
  });

  const refused = (file) => {
    const output = scratchFile("probed.spv");
    const message = refusal(["instrument", file, "-o", output]);
    expect(existsSync(output)).toBe(false);
    return message.replaceAll(file, "FILE");
  };

  test("shows an unbalanced zone in its line", () => {
    expect(refused(glsl('void main() {\n  KC_BEGIN("load");\n  KC_END("laod");\n}'))).toMatchInlineSnapshot(`
      "error[zone-never-begun]: KC_END("laod") has no KC_BEGIN
        FILE:7
        7 |   KC_END("laod");
          |   ^^^^^^^^^^^^^^^
        help: the open zone is "load", begun on line 6
      "
    `);
  });

  test.for([
    ["a zone that never ends", 'KC_BEGIN("a");', /zone-never-ended.*"a"/],
    [
      "a second zone of one name that never ends",
      'KC_BEGIN("a"); KC_END("a");\nKC_BEGIN("a");',
      /zone-never-ended.*FILE:6/s,
    ],
    [
      "too many zones",
      Array.from({ length: 257 }, (_, index) => `KC_BEGIN("${index}"); KC_END("${index}");`).join(""),
      /more than 256/,
    ],
    ["a shader that does not compile", "undeclared = 1;", /FILE:5\n.*'undeclared'/s],
  ])("refuses %s", ([, body, message]) => {
    expect(refused(glsl(`void main() { ${body} }`))).toMatch(message);
  });

  test.for([
    [
      "a cut-off module",
      () => scratchFile("cut.spv", readFileSync(system.compile(shader("tally.comp"))).subarray(0, 44)),
      /cut off inside OpExtInstImport\n {2}FILE, byte 28, instruction 1\n {2}help:/,
    ],
    ["text named .spv", () => scratchFile("text.spv", "#version 450\n"), /not SPIR-V.*glslangValidator/s],
    [
      "another stage",
      () => system.compile(scratchFile("a.frag", "#version 450\nvoid main() {}")),
      /no Vulkan compute entry point/,
    ],
    ["another language", () => scratchFile("a.py", ""), /cannot read kernels from \.py files/],
    ["UTF-16", () => scratchFile("a.comp", Buffer.from("\ufeff#version 450", "utf16le")), /UTF-16/],
    ["a missing file", () => "/no/such/kernel.spv", /no such file/],
  ])("refuses %s", ([, file, message]) => {
    expect(refused(file())).toMatch(message);
  });

  test("never harms its input", () => {
    const module = system.compile(shader("tally.comp"));
    expect(refusal(["instrument", module, "-o", module])).toContain("would overwrite the input");
  });
});
