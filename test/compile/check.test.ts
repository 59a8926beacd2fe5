/** `check`, and what both it and `lower` say of bad input. */

import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../scripts/tools.js";
import { targetFamilies } from "../../src/clocks/targets.ts";
import { check, lower } from "../../src/lowering/clock-file.ts";
import {
  calling,
  clockModule,
  clockShader,
  missingLlvm,
  produce,
  spirv,
  testModule,
  withScope,
} from "../support/header/lowering.ts";
import { kclock, need, refusal, scratchFile } from "../support/tools.ts";

const messages = (diagnostics) => diagnostics.map(({ message }) => message);
const errorsOf = (code, target) => messages(check(code, { target }).errors);
const warningsOf = (code, target) => messages(check(code, { target }).warnings);

describe("SPIR-V", { tags: "full" }, () => {
  beforeEach((context) => need(context, spirv.missing));

  /** The errors in a module. The Khronos validator must reach the same verdict. */
  function judged(options, target = options.isShader ? "vulkan" : "opencl") {
    const file = clockModule(options);
    const errors = errorsOf(readFileSync(file), target);
    const validate = () => spirv.validate(file, target === "vulkan" ? "vulkan1.0" : "opencl2.0");
    if (errors.length > 0) expect(validate).toThrow();
    else validate();
    return errors;
  }

  test.for(["%ulong", "%v2uint"])("%s is a legal result", (type) => {
    expect([judged({ type }), judged({ type, isShader: true })]).toEqual([[], []]);
  });

  test.for([
    ["%uint", "an unsigned 32-bit integer"],
    ["%slong", "a signed 64-bit integer"],
    ["%v2sint", "a vector of 2 signed 32-bit integers"],
    ["%v2ulong", "a vector of 2 unsigned 64-bit integers"],
    ["%v3uint", "a vector of 3 unsigned 32-bit integers"],
    ["%float", "an OpTypeFloat"],
    ["%v2float", "a vector of OpTypeFloat"],
  ])("%s is no legal result", ([type, words]) => {
    expect(judged({ type, isShader: true })).toEqual([`OpReadClockKHR cannot return ${words}`]);
    expect(() => lower(readFileSync(clockModule({ type })), { target: "opencl-cpu" })).toThrow(words);
  });

  test("the capability and the extension must both be declared", () => {
    const [capability, extension] = [/capability ShaderClockKHR/, /extension SPV_KHR_shader_clock/].map(
      (pattern) => expect.stringMatching(pattern),
    );
    expect(judged({ capabilities: [] })).toEqual([capability]);
    expect(judged({ extension: false })).toEqual([extension]);
    expect(judged({ capabilities: [], extension: false })).toEqual([capability, extension]);
    expect(judged({ extension: false, read: "OpUndef %ulong" })).toEqual([extension]);
  });

  test("Workgroup scope is accepted for OpenCL, and refused for Vulkan by its VUID", () => {
    const scope = "OpConstant %uint 2";
    const vuid = [expect.stringContaining("VUID-StandaloneSpirv-OpReadClockKHR-04652")];
    expect(judged({ scope })).toEqual([]);
    expect(judged({ scope, isShader: true })).toEqual(vuid);
    const [kernel, shader] = [false, true].map((isShader) => readFileSync(clockModule({ scope, isShader })));
    expect([errorsOf(kernel, "vulkan"), errorsOf(shader, "gfx90a"), errorsOf(kernel, "gfx90a")]).toEqual([
      vuid,
      vuid,
      [],
    ]);
    expect(() => lower(shader, { target: "vulkan" })).toThrow("04652");
  });

  test.for([
    ["OpConstantNull %uint", "CrossDevice scope"],
    ["OpConstant %uint 4", "Invocation scope"],
    ["OpConstant %uint 99", "99 scope"],
    ["OpConstant %ulong 3", "the scope, as a 32-bit integer"],
    ["OpUndef %uint", "an undefined scope"],
  ])("%s is no scope", ([scope, words]) => {
    expect(errorsOf(readFileSync(clockModule({ scope })), "opencl")).toEqual([
      expect.stringContaining(words),
    ]);
  });

  test("a specialisation constant is a scope in OpenCL, and not in Vulkan", () => {
    const scope = "OpSpecConstant %uint 3";
    expect(judged({ scope })).toEqual([]);
    expect(judged({ scope, isShader: true })).toEqual([
      expect.stringContaining("not a constant, as Vulkan requires"),
    ]);
  });

  test("opencl-cpu runs neither the instruction nor a module that declares it", () => {
    const errorsFor = (options) => errorsOf(readFileSync(clockModule(options)), "opencl-cpu");
    expect(errorsFor({})).toEqual(["opencl-cpu does not run OpReadClockKHR"]);
    expect(errorsFor({ read: "OpUndef %ulong" })).toEqual([
      expect.stringContaining("which the module declares"),
    ]);
  });

  test("a module for the other API is named as such", () => {
    const [kernel, shader] = [false, true].map((isShader) => readFileSync(clockModule({ isShader })));
    expect(warningsOf(kernel, "vulkan")).toContain(
      "the module is an OpenCL kernel, which vulkan does not run",
    );
    expect(() => lower(shader, { target: "opencl-cpu" })).toThrow("the module is a shader");
    // To advise lowering would send the user round in a circle.
    expect(errorsOf(shader, "opencl-cpu")).toEqual([expect.stringContaining("the module is a shader")]);
    expect(() => lower(kernel, { target: "sm_90" })).toThrow("SPIR-V cannot hold the instructions of sm_90");
  });

  test("an error is placed by its source line, or else by its offset", () => {
    const source = clockShader();
    const { stderr } = kclock(["check", spirv.compile(source, "-g"), "--target", "gfx700"]);
    expect(stderr).toContain(`${source}:4\n  4 | void main()`);
    const file = clockModule({ type: "%uint" });
    const [, offset] = /byte (\d+), instruction \d+/.exec(
      kclock(["check", file, "--target", "opencl"]).stderr,
    );
    expect(readFileSync(file).readUInt32LE(Number(offset))).toBe(0x000413c0);
  });
});

describe("the commands", () => {
  const inDirectoryOf = (file, args) => kclock(args, { cwd: dirname(file) });

  test("a check that passes shows the counters, and exits with 0", () => {
    const file = scratchFile("tick.ll", withScope(3));
    const { status, stdout, stderr } = inDirectoryOf(file, ["check", "tick.ll", "--target", "gfx1100"]);
    expect([status, stdout]).toEqual([
      0,
      `tick.ll: 1 clock read, valid for gfx1100
  Reads  Scope      Counter               Bits
      1  sub_group  HW_REG_SHADER_CYCLES  20
`,
    ]);
    expect(stderr).toMatch(/^warning.*20 bits.*tick\.ll:2/s);
  });

  test("a check that fails exits with 1, and lower with 2", () => {
    const file = scratchFile("tick.ll", withScope(1));
    const error = `error[clock-missing]: __spirv_ReadClockKHR reads the device clock, which gfx700 does not have
  tick.ll:2
  2 |   %reading = call i64 @_Z20__spirv_ReadClockKHRi(i32 1)
    |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  help: it has sub_group and work_group
`;
    const args = ["tick.ll", "--target", "gfx700"];
    expect(inDirectoryOf(file, ["check", ...args])).toMatchObject({
      status: 1,
      stdout: "tick.ll: 1 error for gfx700\n",
      stderr: error,
    });
    const json = inDirectoryOf(file, ["check", ...args, "--json"]);
    expect([json.status, JSON.parse(json.stdout).errors[0].place]).toEqual([1, { file: "tick.ll", line: 2 }]);
    expect(refusal(["lower", ...args, "-o", "out.ll"], { cwd: dirname(file) })).toBe(error);
    expect(readdirSync(dirname(file))).toEqual(["tick.ll"]);
  });

  test("of a flood of errors, the first are shown and all are counted", () => {
    const text = calling("clock_read_device").replace(
      "ret void",
      `${"call i64 @clock_read_device()\n".repeat(99)}$&`,
    );
    const args = ["check", scratchFile("many.ll", text), "--target", "gfx700"];
    const { status, stdout, stderr } = kclock(args);
    expect([status, stderr.match(/^error/gm).length]).toEqual([1, 20]);
    expect(stdout).toContain("100 errors for gfx700; 20 are shown, and --json lists them all");
    expect(JSON.parse(kclock([...args, "--json"]).stdout).errors).toHaveLength(100);
  });

  test("lower writes its file, and says nothing", () => {
    const [file, output] = [scratchFile("tick.ll", withScope(1)), scratchFile("out.ll")];
    expect(kclock(["lower", file, "--target", "sm_90a", "-o", output])).toMatchObject({
      status: 0,
      stdout: "",
      stderr: "",
    });
    expect(readFileSync(output, "utf8")).toContain("%globaltimer");
  });

  test("lower says so if there was nothing to lower", () => {
    const { warnings } = lower(calling("clock_read_nothing"), { target: "sm_90" });
    expect(messages(warnings)).toEqual(["the module has no clock reads to lower"]);
  });

  test("a failure harms neither the input nor an earlier output", () => {
    const [file, earlier] = [scratchFile("tick.ll", withScope(1)), scratchFile("out.ll", "earlier")];
    const link = scratchFile("link.ll");
    symlinkSync(file, link);
    const attempt = (output, ...flags) =>
      refusal(["lower", file, "--target", "opencl", "-o", output, ...flags]);
    expect(attempt(link)).toContain("would overwrite the input");
    expect(attempt(earlier, "--spirv-ext=-SPV_KHR_shader_clock")).toContain(
      "SPV_KHR_shader_clock, which --spirv-ext forbids",
    );
    expect(attempt(earlier, "--spirv-ext", "SPV_KHR_shader_clock")).toContain("give + or -");
    expect(attempt(scratchFile("out.spv"))).toContain("the output is LLVM IR as text");
    expect(attempt(join(earlier, "below.ll"))).toContain("cannot write the file");
    expect([file, earlier].map((each) => readFileSync(each, "utf8"))).toEqual([withScope(1), "earlier"]);
  });

  /** What both commands say of a file. */
  function refusalOf(file, target = "opencl") {
    const output = scratchFile("output");
    const said = refusal(["check", file, "--target", target]);
    expect(refusal(["lower", file, "--target", target, "-o", output])).toBe(said);
    expect(existsSync(output)).toBe(false);
    return said;
  }

  test("an unknown target lists the known ones", () => {
    const said = refusalOf(testModule("spellings.ll"), "gfx9000");
    for (const name of targetFamilies.flatMap(({ names }) => names)) expect(said).toContain(name);
  });

  test("bitcode is named, with the way to its text", { tags: "full" }, (context) => {
    need(context, missingLlvm);
    const bitcode = produce("misnamed.ll", ["llvm-as-22", testModule("spellings.ll")]);
    expect(refusalOf(bitcode)).toMatch(/the file is LLVM bitcode.*misnamed\.ll.*llvm-dis/s);
  });

  test.for([
    [() => testModule("readings.cl"), "is source code"],
    [() => join(root, "examples/mandelbrot.comp"), "is GLSL"],
    [() => join(root, "test/inputs/shaders/escapes.spvasm"), "is SPIR-V assembly"],
    [() => join(root, "test/fixtures/v1.kct"), "is a kclock trace"],
    [() => "/bin/sh", "is an ELF binary"],
    [() => join(root, "package.json"), "neither SPIR-V nor LLVM IR"],
    [() => root, "cannot read the file"],
    [() => scratchFile("a.spv", ""), "is empty"],
    [() => scratchFile("a.ll", "// kernel\n.version 8.0\n.target sm_90\n"), "is PTX"],
    [() => scratchFile("a.ll", Buffer.from(`\ufeff${withScope(1)}`, "utf16le")), "is UTF-16 text"],
    [
      () => scratchFile("a.ll", `\n; __CLANG_OFFLOAD_BUNDLE____START__ hip\n${withScope(1)}`),
      "offload bundle",
    ],
    [
      () => scratchFile("a.spv", Buffer.from([3, 2, 0x23, 7, 0, 0, 1, 0])),
      "malformed SPIR-V: the module is cut off",
    ],
    [() => scratchFile("a.ll", withScope(1).split("}")[0]), "malformed LLVM IR: the module is cut off"],
    [() => scratchFile("a.ll", withScope(1).split("declare")[0]), "is never declared"],
    [() => scratchFile("a.ll", withScope(1).replace("%reading", "")), "a call's result has no name"],
    [
      () => scratchFile("a.ll", "attributes #0 = { nounwind } (a)\nattributes #1\n"),
      "an attribute group needs",
    ],
    [() => scratchFile("a.ll", 'source_filename = "a.c\n'), "a string has no end"],
  ])("a file that cannot be read is named for what it is (%#)", ([file, words]) => {
    expect(refusalOf(file())).toContain(words);
  });

  test("names from a module cannot act on a terminal", () => {
    const hostile = scratchFile("\x1b[2J.ll", calling('"llvm.ptx.\\1B[31m\x1b[0m"'));
    const { status, stdout, stderr } = kclock(["check", hostile, "--target", "sm_90"]);
    expect(status).toBe(1);
    expect(stdout + stderr).toContain("llvm.ptx.\\u001b[31m");
    expect(stdout + stderr).not.toContain("\x1b");
  });
});
