/** Compiles a GLSL compute shader with glslang, with line information and kclock's header in reach. */

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { includeDirectory, withScratch, writeOutput } from "../../base/files.js";
import { type Outcome, runTool, wordsOf } from "../../base/tool.js";
import { type CompileOptions, namesNoMacro } from "../../languages/common/compile-options.js";
import { readSource } from "../../languages/input.js";
import { repairStrings } from "./repair.js";

/** glslang stumbles over a byte order mark, and does not count a line that ends in a carriage return alone. */
function plainText(source: Buffer): Buffer {
  return Buffer.from(
    source
      .toString("latin1")
      .replace(/^\xef\xbb\xbf/, "")
      .replace(/\r(?!\n)/g, "\n"),
    "latin1",
  );
}

export function compileGlsl(file: string, options: CompileOptions): Promise<Uint8Array> {
  const { defines = [], includeDirectories = [] } = options;
  const source = readSource(file);
  checkEncoding(file, source);
  for (const define of defines) if (!/^[A-Za-z_]\w*(=|$)/.test(define)) throw namesNoMacro(define);
  return withScratch(async (directory) => {
    // glslang gets a copy, since it garbles a path that is not ASCII.
    const [copy, output] = [join(directory, "kernel.comp"), join(directory, "kernel.spv")];
    writeOutput(copy, plainText(source));
    const compile = (environment: string) =>
      glslang([
        ...["-V", "-g", "--target-env", environment, "-o", output, copy],
        ...[dirname(file), ...includeDirectories, includeDirectory].map((path) => `-I${path}`),
        ...defines.map((define) => `-D${define}`),
      ]);
    // The oldest version that probes need, unless the shader uses something newer.
    let result = await compile("vulkan1.1");
    if (!result.succeeded && /requires.*(SPIR-V|Vulkan)|targeted SPIR-V/i.test(wordsOf(result)))
      result = await compile("vulkan1.3");
    if (result.succeeded && existsSync(output)) return repairStrings(readFileSync(output), copy, file);
    throw compileError(file, wordsOf(result).split(copy).join(file));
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

export async function glslang(args: readonly string[]): Promise<Outcome> {
  for (const program of ["glslangValidator", "glslang"]) {
    const result = await runTool(program, args, { isPreprocessor: true });
    if (!result.error) return result;
  }
  throw new KclockError({
    code: "no-compiler",
    message: "GLSL needs glslang, and it is not on PATH",
    help: "install it (Debian: glslang-tools), or give a compiled .spv file",
  });
}
