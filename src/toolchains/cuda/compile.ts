/** Compiles CUDA C++ to PTX with nvcc, with line information and kclock's header in reach. */

import { join, resolve } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import { includeDirectory, readInput, withScratch } from "../../base/files.js";
import { runTool, wordsOf } from "../../base/tool.js";
import type { CompileOptions } from "../../languages/common/compile-options.js";
import { readSource } from "../../languages/input.js";
import { type Architecture, nameOfArchitecture } from "./architecture.js";
import { findTool, versionOf } from "./toolkit.js";

export interface CudaCompileOptions extends CompileOptions {
  /** 90 for sm_90. By default nvcc chooses. */
  readonly device?: number | undefined;
  readonly suffix?: Architecture["suffix"] | undefined;
  /** Of the driver that is to run it. One that is older than nvcc cannot read its PTX, and gets a cubin that holds it. */
  readonly driverVersion?: number;
}

export async function compileCuda(file: string, options: CudaCompileOptions): Promise<Uint8Array> {
  const { defines = [], includeDirectories = [], device, suffix = "", driverVersion } = options;
  readSource(file);
  const nvcc = findTool("nvcc");
  if (!nvcc) {
    throw new KclockError({
      code: "no-compiler",
      message: "CUDA C++ needs nvcc, and it is not on PATH",
      help: "install the CUDA toolkit or set CUDA_HOME, or give a compiled .ptx file",
    });
  }
  const source = resolve(file);
  const given = [
    ...defines.map((define) => `-D${define}`),
    ...[...includeDirectories, includeDirectory].map((directory) => `-I${resolve(directory)}`),
  ];
  checkForShell([source, ...given]);
  const form = driverVersion && (await versionOf(nvcc)) > driverVersion ? "cubin" : "ptx";
  return withScratch(async (directory) => {
    const output = join(directory, `kernel.${form}`);
    const result = await runTool(nvcc, [
      ...["-x", "cu", `-${form}`, "-lineinfo", "-o", output, source],
      ...(device === undefined ? [] : [`-arch=${nameOfArchitecture({ number: device, suffix })}`]),
      // nvcc splits a value at its commas.
      ...given.map((option) => option.replaceAll(",", "\\,")),
    ]);
    if (result.succeeded) return readInput(output);
    const said = wordsOf(result);
    const [, place, line] = /^(.+?)[(:](\d+)[):].*error/m.exec(said) ?? [];
    throw new KclockError({
      code: "compile",
      message: "nvcc could not compile the kernel",
      place: place ? { file: place, line: Number(line) } : { file },
      output: said.trim(),
      help: "correct the source; -D and -I give it macros and include directories",
    });
  });
}

/** nvcc hands its arguments to a shell between double quotes, where these characters are not text. */
function checkForShell(args: readonly string[]): void {
  const unsafe = args.find((argument) => /[$`"\\\n]/.test(argument));
  if (unsafe === undefined) return;
  throw new KclockError({
    code: "usage",
    message: `nvcc would let a shell expand ${JSON.stringify(unsafe)}`,
    help: 'rename the file or define the macro in the source, so that it has none of $ ` " and \\',
  });
}
