/** Kernel files as users give them to `run` and `instrument`. */

import { extname } from "node:path";
import { type Diagnostic, inFile, KclockError } from "../diagnostic.js";
import { isSameFile, readInput, writeOutput } from "../files.js";
import { type SiteOptions, siteChoiceOf } from "../probes/choice.js";
import { zoneBits } from "../probes/layout.js";
import type { Site } from "../probes/sites.js";
import { type CompileOptions, compileGlsl } from "./glsl/compile.js";
import { type Instrumented, instrumentSpirv } from "./spirv/instrument.js";
import type { SpirvModule } from "./spirv/module.js";
import { isSpirv, readSpirv } from "./spirv/read.js";

export interface InstrumentOptions extends SiteOptions {
  /** Keep only this entry point. By default all stay, and every compute one gets probes. */
  readonly entry?: string | undefined;
  readonly timeline?: boolean | undefined;
}

export async function loadKernel(file: string, options: CompileOptions): Promise<SpirvModule> {
  const bytes = readInput(file);
  const extension = extname(file).toLowerCase();
  if (extension === ".spv" || isSpirv(bytes)) {
    if (options.defines?.length || options.includeDirectories?.length) {
      const help = "leave them out, or give the .comp source; --spec sets a compiled kernel's constants";
      throw new KclockError({
        code: "usage",
        message: "-D and -I do nothing to compiled SPIR-V",
        place: { file },
        help,
      });
    }
    return inFile(file, () => readSpirv(bytes));
  }
  if (extension === ".comp" || extension === ".glsl") return readSpirv(await compileGlsl(file, options));
  throw new KclockError({
    code: "unknown-language",
    message: `kclock cannot read kernels from ${extension ? `${extension} files` : "a file without an extension"}`,
    place: { file },
    help: "give a GLSL compute shader (.comp) or a SPIR-V module (.spv)",
  });
}

/** With no device to ask, it reads both of Vulkan's clocks. A zone that does not pair up is an error. */
export function instrumentOffline(module: SpirvModule, options: InstrumentOptions): Instrumented {
  const { entry, timeline = false } = options;
  const clocks = { cycle: "sub_group", steady: "device" } as const;
  const choice = siteChoiceOf(options);
  const result = instrumentSpirv(module, {
    entry,
    timeline,
    choice,
    everyGroup: 1,
    clocks,
    cycleBits: zoneBits,
  });
  if (result.problems.length > 0) throw new KclockError(result.problems[0]);
  return result;
}

/** Gives the module as `record` would load it, but with no buffer: it runs, and records nothing. `notes` say what is left out. */
export function instrument(
  spirv: Uint8Array,
  options: InstrumentOptions = {},
): { code: Uint8Array; sites: Site[]; notes: Diagnostic[] } {
  const { code, sites, notes } = instrumentOffline(readSpirv(spirv), options);
  return { code, sites, notes };
}

/** Like `instrument`, from a `.comp` or `.spv` file to a `.spv` file. A failure leaves no output. */
export async function instrumentFile(
  file: string,
  output: string,
  options: InstrumentOptions & CompileOptions = {},
): Promise<{ sites: Site[]; notes: Diagnostic[] }> {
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
  const module = await loadKernel(file, options);
  const { code, sites, notes } = inFile(file, () => instrumentOffline(module, options));
  writeOutput(output, code);
  return { sites, notes };
}
