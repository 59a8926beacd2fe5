/** `kclock instrument` for OpenCL's languages. With no device to ask, it is a GPU with `cl_khr_kernel_clock`. */

import { inFile, KclockError } from "../../base/diagnostic.js";
import { includeDirectory } from "../../base/files.js";
import {
  buildOptionsOf,
  type CompileOptions,
  refuseCompileOptions,
} from "../../languages/common/compile-options.js";
import { shortKernelName } from "../../languages/common/kernel-names.js";
import type { InstrumentedKernel, InstrumentedProgram } from "../../languages/common/program.js";
import { readCode } from "../../languages/input.js";
import { type ClockSource, probeText } from "../../languages/opencl-c/clock-text.js";
import { instrumentOpenclC } from "../../languages/opencl-c/instrument.js";
import { isSpirv, readSpirv } from "../../languages/spirv/core/read.js";
import { instrumentKernelModel } from "../../languages/spirv/opencl/instrument.js";
import { type InstrumentOptions, type OfflineModule, offlineSettings } from "./offline.js";

const clock: ClockSource = { from: "extension", scopes: ["device", "sub_group"], readsUnit: false };
const narrowestSubGroup = 4;
const macros = new Map([
  ["__OPENCL_VERSION__", "300"],
  ["__OPENCL_C_VERSION__", "120"],
]);

/** A kernel that can take no probes, and a zone that does not pair up, are errors. */
export async function instrumentOpenclFile(
  file: string,
  options: InstrumentOptions & CompileOptions,
): Promise<OfflineModule> {
  if (options.entry !== undefined) {
    const help = "leave it out: every kernel of the file gets probes";
    throw new KclockError({ code: "usage", message: "--entry is for Vulkan's modules", help });
  }
  const { code, kernels } = await instrumentProgram(file, options);
  if (kernels.size === 0) {
    const help = "give the file that defines the kernels; -D may choose the code that has them";
    throw new KclockError({
      code: "no-kernel",
      message: "the file holds no OpenCL kernel",
      place: { file },
      help,
    });
  }
  const timed: (InstrumentedKernel & { name: string })[] = [];
  for (const [name, kernel] of kernels) {
    if ("refusal" in kernel)
      throw new KclockError({ code: "no-probes", message: `${name}: ${kernel.refusal}`, place: { file } });
    if (kernel.problems.length > 0) throw new KclockError(kernel.problems[0]);
    timed.push({ ...kernel, name });
  }
  return {
    code,
    kernels: timed.map(({ name, sites }) => ({ name: shortKernelName(name), sites, footprint: null })),
    sites: timed.flatMap(({ sites }) => sites),
    notes: timed.flatMap(({ notes }) => notes),
  };
}

async function instrumentProgram(
  file: string,
  options: InstrumentOptions & CompileOptions,
): Promise<InstrumentedProgram> {
  const code = readCode(file);
  const settings = { ...offlineSettings(options), stream: "sub_group" } as const;
  if (isSpirv(code)) {
    refuseCompileOptions(file, options);
    return inFile(file, () =>
      instrumentKernelModel(readSpirv(code), { ...settings, clockForm: "instruction", readsCore: false }),
    );
  }
  const includeDirectories = [...(options.includeDirectories ?? []), includeDirectory];
  return instrumentOpenclC(
    {
      code,
      file,
      options: buildOptionsOf({ ...options, includeDirectories }),
      directory: process.cwd(),
      headers: [],
      isUnit: false,
    },
    { macros: async () => macros, prelude: probeText(clock, settings.clocks, narrowestSubGroup) },
    settings,
  );
}
