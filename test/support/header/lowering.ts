/** Modules for the tests of `check` and `lower`, and the tools that judge what comes out. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { conda, root } from "../../../scripts/tools.js";
import { lower } from "../../../src/lowering/clock-file.ts";
import { missingCommand, scratchFile, succeed, toolchains } from "../tools.ts";

/** Debian's validator refuses Workgroup scope everywhere. */
export const spirv = toolchains[1];

export const llvmVersions = [15, 22];
export const missingLlvm = ["clang-15", "llc-15", "llvm-spirv-15", "clang-22", "llc-22"]
  .map(missingCommand)
  .find(Boolean);

export const testModule = (name) => join(root, "test/inputs/modules", name);

export const loweredText = (text, target) => Buffer.from(lower(text, { target }).code).toString();

/** Lowers a file to a new one. Lowering that again must change nothing. */
export function lowered(file, target) {
  const { code } = lower(readFileSync(file), { target });
  expect(Buffer.from(lower(code, { target }).code).equals(code), "lowering twice").toBe(true);
  return scratchFile(`lowered${file.slice(file.lastIndexOf("."))}`, code);
}

/** Runs a command that takes `-o`, and gives the file. */
export function produce(name, command, options?) {
  const output = scratchFile(name);
  succeed([...command, "-o", output], options);
  return output;
}

/** Clang 15's IR has typed pointers here, and Clang 22's opaque ones. */
export function clangIr(version, file, ...flags) {
  const pointers = version === 15 ? ["-Xclang", "-no-opaque-pointers"] : [];
  return produce("module.ll", [`clang-${version}`, ...pointers, "-S", "-emit-llvm", ...flags, file]);
}

/** Version 15 of the translator does not know the extension, and leaves each clock as an import. */
export function spirvWithImports(ir, ...flags) {
  return produce("imports.spv", ["llvm-spirv-15", ...flags, produce("module.bc", ["llvm-as-15", ir])]);
}

export function spirvFromLlc(ir) {
  const flags = ["-mtriple=spirv64", "--spirv-ext=+SPV_KHR_shader_clock", "-filetype=obj"];
  return produce("llc.spv", ["llc-22", ...flags, ir]);
}

/** DPC++'s output for the device: `llvmir`, which is bitcode, or `spirv`. */
export function dpcpp(source, form, ...flags) {
  const bin = join(conda.intel.prefix, "bin");
  const command = [join(bin, "icpx"), "-fsycl", "-fsycl-device-only", `-fsycl-device-obj=${form}`];
  const env = { PATH: `${bin}:${process.env.PATH}` };
  return produce(form === "spirv" ? "sycl.spv" : "sycl.bc", [...command, ...flags, source], { env });
}

/** A kernel, or a shader, with one `OpReadClockKHR` or whatever `read` says. */
export function clockModule({
  isShader = false,
  type = "%ulong",
  scope = "OpConstant %uint 3",
  read = `OpReadClockKHR ${type} %scope`,
  capabilities = ["ShaderClockKHR"],
  extension = true,
  annotations = "",
  functions = "",
  control = "None",
} = {}) {
  const basics = isShader ? ["Shader", "Int64"] : ["Kernel", "Addresses", "Int64"];
  const integer = (name, bits, sign) => (type.includes(name) ? `%${name} = OpTypeInt ${bits} ${sign}` : "");
  return spirv.assemble(
    `${[...basics, ...capabilities].map((name) => `OpCapability ${name}`).join("\n")}
     ${extension ? 'OpExtension "SPV_KHR_shader_clock"' : ""}
     OpMemoryModel ${isShader ? "Logical GLSL450" : "Physical64 OpenCL"}
     OpEntryPoint ${isShader ? "GLCompute" : "Kernel"} %main "main"
     OpExecutionMode %main LocalSize 1 1 1
     ${annotations}
     %void = OpTypeVoid
     %float = OpTypeFloat 32
     %uint = OpTypeInt 32 0
     %ulong = OpTypeInt 64 0
     ${integer("sint", 32, 1)}
     ${integer("slong", 64, 1)}
     ${type.replace(/^%(v(\d)(\w+))$|.*/, (_, name, size, part) => (name ? `%${name} = OpTypeVector %${part} ${size}` : ""))}
     %scope = ${scope}
     %procedure = OpTypeFunction %void
     %reader = OpTypeFunction ${type}
     %scopedReader = OpTypeFunction ${type} %uint
     ${functions}
     %main = OpFunction %void ${control} %procedure
     %entry = OpLabel
     %reading = ${read}
     OpReturn
     OpFunctionEnd`,
    "--target-env",
    "spv1.0",
  );
}

/** GLSL that reads the device's clock on line 4. */
export const clockShader = () =>
  scratchFile(
    "clock.comp",
    `#version 450
#extension GL_EXT_shader_realtime_clock : require
layout(binding = 0) buffer Out { uvec2 reading; };
void main() { reading = clockRealtime2x32EXT(); }
`,
  );

export const count = (text, part) => text.split(part).length - 1;

export function expectIncreasing(readings: readonly bigint[]) {
  expect(readings[0]).toBeGreaterThan(0n);
  for (const [index, reading] of readings.slice(1).entries()) {
    expect(reading, `reading ${index + 1} of ${readings}`).toBeGreaterThan(readings[index]);
    // Swapped words would be a multiple of 2^32 ticks off.
    expect(reading - readings[index]).toBeLessThan(2n ** 36n);
  }
}

/** LLVM IR with one call, on line 2. */
export function calling(symbol, { type = "i64", args = "", rest = "" } = {}) {
  return `define void @kernel(i32 %scope) {
  %reading = call ${type} @${symbol}(${args})
  ret void
}
declare ${type} @${symbol}(${args.replace(/ \S+$/, "")})
${rest}`;
}

export const withScope = (scope) => calling("_Z20__spirv_ReadClockKHRi", { args: `i32 ${scope}` });
