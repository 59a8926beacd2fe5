/** Compiles a GLSL compute shader with glslang, with line information and kclock's header in reach. */

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KclockError } from "../../diagnostic.js";
import { includeDirectory, readInput, withScratch, writeOutput } from "../../files.js";
import { repairStrings } from "./repair.js";

export interface CompileOptions {
  /** Each as `NAME` or `NAME=VALUE`. */
  readonly defines?: readonly string[] | undefined;
  readonly includeDirectories?: readonly string[] | undefined;
}

const byteOrderMark = Buffer.from("\ufeff");

export function compileGlsl(file: string, options: CompileOptions): Promise<Uint8Array> {
  const { defines = [], includeDirectories = [] } = options;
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
    // glslang gets a copy: it stumbles over a byte order mark, and garbles a path that is not ASCII.
    const [copy, output] = [join(directory, "kernel.comp"), join(directory, "kernel.spv")];
    writeOutput(copy, source.subarray(source.indexOf(byteOrderMark) === 0 ? byteOrderMark.length : 0));
    const compile = (environment: string) =>
      glslang([
        ...["-V", "-g", "--target-env", environment, "-o", output, copy],
        ...[dirname(file), ...includeDirectories, includeDirectory].map((path) => `-I${path}`),
        ...defines.map((define) => `-D${define}`),
      ]);
    // The oldest version that probes need, unless the shader uses something newer.
    let result = compile("vulkan1.1");
    if (result.status !== 0 && /requires.*(SPIR-V|Vulkan)|targeted SPIR-V/i.test(result.stdout))
      result = compile("vulkan1.3");
    if (result.status === 0 && existsSync(output)) return repairStrings(readFileSync(output), copy, file);
    throw compileError(file, (result.stdout + result.stderr).split(copy).join(file));
  });
}

function compileError(file: string, output: string): KclockError {
  const isNoise = (line: string) =>
    !line.trim() || line === file || /compilation (errors|terminated)|^SPIR-V is not generated/.test(line);
  const [, place, line] = /^ERROR: (.+?):(\d+):/m.exec(output) ?? [];
  return new KclockError({
    code: "compile",
    message: "glslang could not compile the shader",
    place: place && existsSync(place) ? { file: place, line: Number(line) } : { file },
    output: output
      .split("\n")
      .filter((text) => !isNoise(text))
      .join("\n"),
    help: /#include.*required extension/.test(output)
      ? "add `#extension GL_GOOGLE_include_directive : require` after #version"
      : "correct the shader; -D and -I give it macros and include directories",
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

export function glslang(args: readonly string[]) {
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
