/** `lower` on SPIR-V, and the way there from LLVM IR and back. */
// @module-tag full

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { conda } from "../../scripts/tools.js";
import { check, lower } from "../../src/lowering/clock-file.ts";
import {
  clangIr,
  clockModule,
  clockShader,
  count,
  lowered,
  missingLlvm,
  produce,
  spirv,
  spirvFromLlc,
  spirvWithImports,
  testModule,
} from "../support/header/lowering.ts";
import { missingEnvironment, need, scratchFile, succeed } from "../support/tools.ts";

beforeEach((context) => need(context, spirv.missing));

/** The text of a module, which must be valid. */
function validText(file, environment = "spv1.6") {
  spirv.validate(file, environment);
  return spirv.disassemble(file);
}

/** An import of `symbol`, called once. */
function importing(symbol, { hasScope = false, type = "%ulong", control = "None", ...options } = {}) {
  const parameter = hasScope ? "%parameter = OpFunctionParameter %uint" : "";
  return clockModule({
    type,
    capabilities: ["Linkage"],
    extension: false,
    annotations: `OpName %clock "clock"\nOpDecorate %clock LinkageAttributes "${symbol}" Import`,
    functions: `%clock = OpFunction ${type} ${control} ${hasScope ? "%scopedReader" : "%reader"}
                ${parameter}
                OpFunctionEnd`,
    read: `OpFunctionCall ${type} %clock ${hasScope ? "%scope" : ""}`,
    control,
    ...options,
  });
}

describe("every spelling, from LLVM IR to SPIR-V and back", () => {
  beforeEach((context) => need(context, missingLlvm));

  /** The result type and scope of each read in `spellings.ll`. */
  const reads =
    "ulong 1,ulong 2,ulong 3,v2uint 1,v2uint 2,v2uint 3,ulong 1,ulong 2,ulong 3,v2uint 1,ulong 2,ulong 3,ulong scope,v2uint scope";

  const routes = {
    "lowered, then through llc": () => spirvFromLlc(lowered(testModule("spellings.ll"), "opencl")),
    "through a translator without the extension, then lowered": () =>
      lowered(spirvWithImports(testModule("spellings.ll")), "opencl"),
  };

  describe.for(Object.entries(routes))("%s", ([, toSpirv]) => {
    test("each is an OpReadClockKHR of its type and scope", () => {
      const file = toSpirv();
      const text = validText(file);
      const found = [...text.matchAll(/OpReadClockKHR %(\w+) %(?:uint_)?(\d|scope)/g)];
      expect(found.map(([, type, scope]) => `${type} ${scope}`).join()).toBe(reads);
      expect(text).not.toMatch(/clock_read|__spirv_ReadClock/);
      expect(check(readFileSync(file), { target: "opencl" }).errors).toEqual([]);
    });

    test("the Khronos translator turns each back into a call that kclock knows", (context) => {
      need(context, missingEnvironment(conda.pocl));
      const translator = join(conda.pocl.prefix, "bin/llvm-spirv-19");
      const bitcode = produce("back.bc", [translator, "-r", "--spirv-target-env=SPV-IR", toSpirv()]);
      const text = succeed(["llvm-dis-22", bitcode, "-o", "-"]).stdout;
      const calls = [...text.matchAll(/call .* @_Z27__spirv_ReadClockKHR_R(\w+)i\(i32 %?(\w+)\)/g)];
      expect(calls.map(([, type, scope]) => `${type} ${scope}`).join()).toBe(
        reads.replaceAll("v2uint", "uint2"),
      );
      expect(check(text, { target: "opencl" }).reads).toHaveLength(14);
    });

    test("for opencl-cpu each is a call again, and the extension is gone", () => {
      const file = lowered(toSpirv(), "opencl-cpu");
      const text = validText(file);
      const [, callee] = /OpDecorate (%\w+) LinkageAttributes "llvm.readcyclecounter" Import/.exec(text);
      expect(count(text, `OpFunctionCall %ulong ${callee}\n`)).toBe(14);
      expect(text).not.toMatch(/ReadClockKHR|ShaderClockKHR|SPV_KHR_shader_clock/);
      expect(check(readFileSync(file), { target: "opencl-cpu" }).errors).toEqual([]);
      expect(count(validText(lowered(file, "opencl")), "OpReadClockKHR %ulong %uint_1")).toBe(14);
    });
  });

  test.for(["opencl", "opencl-cpu"])("each read keeps its source line, for %s", (target) => {
    const ir = clangIr(15, testModule("readings.cl"), "--target=spir64", "-cl-std=CL2.0", "-O0", "-g");
    const file = lowered(spirvWithImports(ir), target);
    const { reads } = check(readFileSync(file), { target });
    const source = readFileSync(testModule("readings.cl"), "utf8").split("\n");
    const lines = source.flatMap((line, index) => (/keep.*clock_read/.test(line) ? index + 1 : []));
    expect(lines).toHaveLength(12);
    expect(reads.map(({ place }) => place.line)).toEqual(lines);
  });
});

test("for Vulkan, the Linkage capability goes with the last import", () => {
  const file = importing("_Z22clock_read_hilo_devicev", { isShader: true, type: "%v2uint" });
  expect(validText(lowered(file, "vulkan"), "vulkan1.0")).toContain("OpReadClockKHR %v2uint %uint_1");
});

test("a missing capability or extension is added", () => {
  const file = clockModule({ isShader: true, capabilities: [], extension: false });
  validText(lowered(file, "vulkan"), "vulkan1.0");
});

test("a module that needs no change keeps its bytes", () => {
  const bytes = readFileSync(spirv.compile(clockShader(), "-g"));
  expect(check(bytes, { target: "vulkan" }).reads.length).toBeGreaterThan(0);
  expect(lower(bytes, { target: "vulkan" })).toMatchObject({ code: bytes, rewritten: 0, warnings: [] });
});

test("a big-endian module stays big-endian", () => {
  const bytes = readFileSync(importing("clock_read_device"));
  const { code } = lower(Buffer.from(bytes).swap32(), { target: "opencl" });
  expect(Buffer.from(code).swap32()).toEqual(lower(bytes, { target: "opencl" }).code);
});

test.for(["opencl", "opencl-cpu"])("for %s, no caller of a clock stays Const", (target) => {
  const file = importing("clock_read_device", { control: "Const" });
  expect(validText(file)).toContain("OpFunction %void Const");
  expect(validText(lowered(file, target))).not.toContain("Const ");
});

test("for opencl-cpu, a module with only two-word reads gains 64-bit integers", () => {
  const text = spirv
    .disassemble(clockModule({ type: "%v2uint" }))
    .replace(/.*(OpCapability Int64|OpTypeInt 64).*/g, "");
  const file = spirv.assemble(text, "--target-env", "spv1.0");
  expect(validText(lowered(file, "opencl-cpu"), "opencl2.0")).toContain("OpBitcast %v2uint");
});

test("for opencl-cpu, the import does not come between a function and its OpLine", () => {
  const file = clockModule({ annotations: '%file = OpString "a.cl"', functions: "OpLine %file 9 1" });
  expect(validText(lowered(file, "opencl-cpu"))).toMatch(
    /OpFunctionEnd\s+OpLine %\w+ 9 1\s+%\w+ = OpFunction %void/,
  );
});

test("decorations of an import's parameter go with it", () => {
  const annotations = `OpDecorate %clock LinkageAttributes "_Z20__spirv_ReadClockKHRi" Import
    OpDecorate %group FuncParamAttr Zext
    %group = OpDecorationGroup
    OpGroupDecorate %group %parameter`;
  const file = importing("", { hasScope: true, annotations });
  expect(validText(lowered(file, "opencl"))).toContain("OpReadClockKHR %ulong %uint_3");
});

describe("--spirv-ext", () => {
  const forbidden = /OpReadClockKHR needs the SPIR-V extension SPV_KHR_shader_clock/;

  test.for(["-SPV_KHR_shader_clock", "-all", "+all,-SPV_KHR_shader_clock", "-all,+SPV_KHR_bit_instructions"])(
    "%s refuses a module that needs the extension",
    (spirvExt) => {
      expect(() => lower(readFileSync(clockModule()), { target: "opencl", spirvExt })).toThrow(forbidden);
    },
  );

  test("it refuses imports and LLVM IR as well", () => {
    const options = { target: "opencl", spirvExt: "-SPV_KHR_shader_clock" };
    for (const file of [importing("clock_read_device"), testModule("spellings.ll")]) {
      expect(() => lower(readFileSync(file), options)).toThrow(
        /clock_read_device needs .* SPV_KHR_shader_clock/,
      );
    }
  });

  test("a later entry wins, and a target without the extension does not mind", () => {
    const bytes = readFileSync(clockModule());
    expect(lower(bytes, { target: "opencl", spirvExt: "-all,+SPV_KHR_shader_clock" }).code).toEqual(bytes);
    expect(lower(bytes, { target: "opencl-cpu", spirvExt: "-all" }).rewritten).toBe(1);
  });

  test("a module that only declares the extension loses it", () => {
    const idle = readFileSync(clockModule({ read: "OpUndef %ulong" }));
    const { code } = lower(idle, { target: "opencl", spirvExt: "-all" });
    expect(validText(scratchFile("idle.spv", code))).not.toMatch(/clock/i);
  });

  test("a misspelt name does not pass in silence", () => {
    const { warnings } = lower(readFileSync(clockModule()), {
      target: "opencl",
      spirvExt: "-SPV_KHR_shader_clok",
    });
    expect(warnings[0].message).toContain("-SPV_KHR_shader_clok has no effect");
  });
});
