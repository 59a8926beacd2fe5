/** Kernel files as users give them to `run` and `instrument`. */

import { extname } from "node:path";
import { inFile, KclockError } from "../diagnostic.js";
import { isSameFile, readInput, writeOutput } from "../files.js";
import { siteChoiceOf } from "../probes/choice.js";
import { refuseCompileOptions } from "./compile-options.js";
import { type CompileOptions, compileGlsl } from "./glsl/compile.js";
import { type InstrumentOptions, type Offline, offlineSettings } from "./offline.js";
import { ExecutionModel, Op } from "./spirv/grammar.generated.js";
import { type Instrumented, instrumentSpirv } from "./spirv/instrument.js";
import type { SpirvModule } from "./spirv/module.js";
import { isSpirv, readSpirv } from "./spirv/read.js";

export type { InstrumentOptions };

/** OpenCL C, or SPIR-V of the kernel model. */
export function isOpenclKernel(file: string): boolean {
  const bytes = readInput(file);
  if (!isSpirv(bytes)) return extname(file).toLowerCase() === ".cl";
  const entries = inFile(file, () => readSpirv(bytes).all(Op.EntryPoint));
  return entries.some((entry) => entry.word(1) === ExecutionModel.Kernel);
}

export async function loadKernel(file: string, options: CompileOptions): Promise<SpirvModule> {
  const bytes = readInput(file);
  const extension = extname(file).toLowerCase();
  if (extension === ".spv" || isSpirv(bytes)) {
    refuseCompileOptions(file, options);
    return inFile(file, () => readSpirv(bytes));
  }
  if (extension === ".comp" || extension === ".glsl") return readSpirv(await compileGlsl(file, options));
  throw new KclockError({
    code: "unknown-language",
    message: `kclock cannot read kernels from ${extension ? `${extension} files` : "a file without an extension"}`,
    place: { file },
    help: "give a GLSL compute shader (.comp), OpenCL C (.cl) or a SPIR-V module (.spv)",
  });
}

/** A zone that does not pair up is an error. */
export function instrumentOffline(module: SpirvModule, options: InstrumentOptions): Instrumented {
  const result = instrumentSpirv(module, { ...offlineSettings(options), entry: options.entry });
  if (result.problems.length > 0) throw new KclockError(result.problems[0]);
  return result;
}

/** Gives the module as `record` would load it, but with no buffer: it runs, and records nothing. */
export function instrument(spirv: Uint8Array, options: InstrumentOptions = {}): Offline {
  const { code, sites, notes } = instrumentOffline(readSpirv(spirv), options);
  return { code, sites, notes };
}

/** Like `instrument`, from file to file. OpenCL C stays OpenCL C, and the rest becomes SPIR-V. A failure leaves no output. */
export async function instrumentFile(
  file: string,
  output: string,
  options: InstrumentOptions & CompileOptions = {},
): Promise<Omit<Offline, "code">> {
  // A slip in the options is no fault of the file.
  siteChoiceOf(options);
  if (isSameFile(file, output)) {
    const help = "choose another file with -o";
    throw new KclockError({
      code: "usage",
      message: "the output would overwrite the input",
      place: { file },
      help,
    });
  }
  const { code, sites, notes } = isOpenclKernel(file)
    ? await (await import("./opencl-file.js")).instrumentOpenclFile(file, options)
    : await loadKernel(file, options).then((module) =>
        inFile(file, () => instrumentOffline(module, options)),
      );
  writeOutput(output, code);
  return { sites, notes };
}
