/** Compiles a GLSL compute shader with glslang, with line information and kclock's header in reach. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { KclockError } from "../../diagnostic.js";
import { includeDirectory, readInput, withScratch } from "../../files.js";
import { repairStrings } from "./repair.js";

export interface CompileOptions {
  /** Each as `NAME` or `NAME=VALUE`. */
  readonly defines?: readonly string[] | undefined;
  readonly includeDirectories?: readonly string[] | undefined;
}

export function compileGlsl(
  file: string,
  { defines = [], includeDirectories = [] }: CompileOptions,
): Promise<Uint8Array> {
  const source = readInput(file);
  checkEncoding(file, source);
  for (const define of defines) {
    if (/^[A-Za-z_]\w*(=|$)/.test(define)) continue;
    throw new KclockError({
      code: "usage",
      message: `-D ${define} names no macro`,
      help: "write -D NAME=VALUE",
    });
  }
  return withScratch((directory) => {
    const output = join(directory, "kernel.spv");
    const compile = (environment: string) =>
      glslang([
        ...["-V", "-g", "--target-env", environment, "-S", "comp", "-o", output],
        ...[...includeDirectories, includeDirectory].map((path) => `-I${path}`),
        ...defines.map((define) => `-D${define}`),
        file.startsWith("-") ? `./${file}` : file,
      ]);
    // The oldest version that probes need, unless the shader uses something newer.
    let result = compile("vulkan1.1");
    if (result.status !== 0 && /SPIR-V|Vulkan/.test(result.stdout)) result = compile("vulkan1.3");
    if (result.status === 0 && existsSync(output)) return repairStrings(readFileSync(output), file, source);
    const lines = (result.stdout + result.stderr).split("\n").filter((line) => line.trim() && line !== file);
    const [, place, line] = lines.map((text) => /^ERROR: (.+?):(\d+):/.exec(text)).find(Boolean) ?? [];
    throw new KclockError({
      code: "compile",
      message: "glslang could not compile the shader",
      place: place && existsSync(place) ? { file: place, line: Number(line) } : { file },
      output: lines
        .filter((text) => !/compilation (errors|terminated)|^SPIR-V is not generated/.test(text))
        .join("\n"),
      help: /#include.*required extension/.test(result.stdout)
        ? "add `#extension GL_GOOGLE_include_directive : require` after #version"
        : "correct the shader; -D and -I give it macros and include directories",
    });
  });
}

function checkEncoding(file: string, source: Buffer): void {
  if (!source.includes(0)) return;
  const help = "save the shader as UTF-8 text";
  throw new KclockError({
    code: "not-glsl",
    message: "the file is binary, or text in UTF-16",
    place: { file },
    help,
  });
}

function glslang(args: readonly string[]) {
  for (const program of ["glslangValidator", "glslang"]) {
    const result = spawnSync(program, args, { encoding: "utf8" });
    if (!result.error) return result;
  }
  throw new KclockError({
    code: "no-compiler",
    message: "GLSL needs glslang, and it is not on PATH",
    help: "install it (Debian: glslang-tools), or give a compiled .spv file",
  });
}
