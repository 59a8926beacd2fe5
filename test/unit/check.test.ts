import { describe, expect, test } from "vitest";
import { check, lower } from "../../src/lowering/clock-file.ts";
import { calling, withScope } from "../support/header/lowering.ts";
import { kclock, scratchFile } from "../support/tools.ts";

const messages = (diagnostics) => diagnostics.map(({ message }) => message);
const errorsOf = (code, target) => messages(check(code, { target }).errors);
const warningsOf = (code, target) => messages(check(code, { target }).warnings);

describe("LLVM IR", () => {
  test.for(["i32", "i128", "<2 x i64>", "<4 x i32>", "double", "i64*", "{ i32, i32 }"])(
    "%s is no result",
    (type) => {
      const words = `clock_read_hilo_device cannot return ${type.replace("i64*", "ptr")}`;
      expect(errorsOf(calling("clock_read_hilo_device", { type }), "opencl")).toEqual([words]);
    },
  );

  test.for([
    "_Z26__spirv_ReadClockKHR_Rlongi",
    "_Z20__spirv_ReadClockKHRIlET_j",
    "_Z20__spirv_ReadClockKHRIDv2_iET_j",
  ])("%s asks for a signed result", (symbol) => {
    expect(errorsOf(calling(symbol, { args: "i32 1" }), "opencl")).toEqual([
      "__spirv_ReadClockKHR cannot return a signed type",
    ]);
  });

  test.for([
    [withScope(2), "vulkan", "04652"],
    [withScope(1), "gfx700", "reads the device clock, which gfx700 does not have"],
    [withScope(0), "x86_64", "there is no such clock"],
    [withScope("poison"), "sm_90", "undefined scope"],
    [withScope("%scope"), "gfx700", "not a constant, and gfx700 has no device clock"],
    [withScope("%scope"), "vulkan", "not a constant, as Vulkan requires"],
    [calling("__spirv_ReadClockKHR"), "sm_90", "takes one argument"],
    [calling("clock_read_device", { args: "i32 1" }), "sm_90", "takes no arguments"],
    [calling("llvm.ptx.read.tid.x", { type: "i32" }), "x86_64", "has no meaning on x86_64"],
    [calling("llvm.ptx.read.tid.x"), "sm_90", "wrong types"],
    [calling("llvm.ptx.read.tid.q"), "sm_90", "no definition of llvm.ptx.read.tid.q"],
    [calling("llvm.readsteadycounter"), "x86_64", "is always 0"],
    [calling("llvm.readcyclecounter"), "opencl", "has no SPIR-V instruction"],
  ])("both commands refuse the call on line 2 (%#)", ([text, target, words]) => {
    const error = { message: expect.stringContaining(words), place: { line: 2 }, help: expect.any(String) };
    expect(check(text, { target }).errors).toMatchObject([error]);
    expect(() => lower(text, { target })).toThrow(words);
  });

  test("a narrow counter gets a warning that says how soon it wraps", () => {
    expect(warningsOf(withScope(3), "gfx1100")).toEqual([
      "HW_REG_SHADER_CYCLES has 20 bits, and wraps every 1,048,576 ticks: 1.05 ms at 1 GHz, 419 µs at 2.5 GHz",
    ]);
    expect(warningsOf(withScope("%scope"), "gfx1100").join()).toContain("20 bits");
    expect(warningsOf(withScope(3), "vulkan").join()).toMatch(/the driver decides.*32 bits.*4.29 s at 1 GHz/);
    expect(warningsOf(calling("llvm.ptx.read.clock", { type: "i32" }), "sm_90").join()).toContain(
      "%clock has 32 bits",
    );
    expect(["gfx1030", "gfx1201", "sm_90"].flatMap((target) => warningsOf(withScope(3), target))).toEqual([]);
    expect(warningsOf(withScope(2), "gfx1100")).toEqual([]);
  });

  test("the low word of a clock has 32 bits on any driver, and the advice keeps its scope", () => {
    const text = calling("llvm.ptx.read.clock", { type: "i32" });
    const [onDriver, onNvidia] = ["opencl", "sm_90"].map((target) => check(text, { target }).warnings[0]);
    expect(onDriver.message).toContain("the low word of OpReadClockKHR has 32 bits");
    expect(onDriver.help).toMatch(/what is shorter$/);
    expect(onNvidia.help).toContain("the 64-bit work_group clock");
    const { stdout } = kclock(["check", scratchFile("low.ll", text), "--target", "opencl"]);
    expect(stdout).toMatch(/OpReadClockKHR +32\n/);
  });

  test.for([
    ["gfx1030", "has 20 bits under LLVM 15"],
    ["aarch64", "is 0 under LLVM 15"],
    ["riscv64", "is rdcycle"],
  ])("on %s, LLVM's cycle counter is a read with a warning", ([target, words]) => {
    const text = calling("llvm.readcyclecounter");
    expect(check(text, { target }).reads).toMatchObject([
      { counter: { instruction: "llvm.readcyclecounter" } },
    ]);
    expect(messages(lower(text, { target }).warnings)).toEqual([expect.stringContaining(words)]);
  });

  test("reads that an optimiser may have merged get a warning", () => {
    const text = `${calling("clock_read_device").trimEnd()} #0\nattributes #0 = { nounwind memory(none) }`;
    expect(warningsOf(text, "sm_90")).toEqual([expect.stringContaining("is marked memory(none)")]);
  });

  test("SPIR-V cannot take a clock's address", () => {
    const text = calling("clock_read_device", { rest: "@pointer = global ptr @clock_read_device" });
    expect(() => lower(text, { target: "opencl" })).toThrow("can only be used in a plain call (line 6)");
  });

  test("lower minds what the module was compiled for", () => {
    const compiledFor = (triple) => calling("clock_read_device", { rest: `target triple = "${triple}"` });
    expect(lower(compiledFor("nvptx64"), { target: "sm_90" }).warnings).toEqual([]);
    expect(messages(lower(compiledFor("spir64"), { target: "sm_90" }).warnings)).toEqual([
      'the module is for "spir64", and not for sm_90',
    ]);
    expect(() => lower(compiledFor("aarch64"), { target: "opencl-cpu" })).toThrow('is for "aarch64"');
    expect(() => lower(withScope(3), { target: "vulkan" })).toThrow("compile the module to SPIR-V as it is");

    const forGfx906 = withScope(3).replace(" {", ' "target-cpu"="gfx906" {');
    expect(lower(forGfx906, { target: "gfx906:xnack-" }).rewritten).toBe(1);
    expect(() => lower(forGfx906, { target: "gfx1100" })).toThrow("compiled for gfx906, and not for gfx1100");
  });

  test("check minds what the module was compiled for, or it would show a counter that the module does not read", () => {
    const cyclesOn = (cpu) => calling("llvm.readcyclecounter").replace(" {", ` "target-cpu"="${cpu}" {`);
    for (const cpu of ["gfx1100", "gfx600"]) {
      const words = `compiled for ${cpu}, and not for gfx906`;
      expect(errorsOf(cyclesOn(cpu), "gfx906")).toEqual([expect.stringContaining(words)]);
      expect(() => lower(cyclesOn(cpu), { target: "gfx906" })).toThrow(words);
    }
    expect(errorsOf(cyclesOn("gfx9-generic"), "gfx906")).toEqual([]);
    const forArm = calling("llvm.readcyclecounter", { rest: 'target triple = "aarch64"' });
    expect(errorsOf(forArm, "opencl-cpu")).toEqual(['the module is for "aarch64", and not for opencl-cpu']);
    expect(warningsOf(forArm, "sm_90")).toEqual(['the module is for "aarch64", and not for sm_90']);
  });
});
