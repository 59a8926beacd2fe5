/** `kclock run` for GLSL and Vulkan's SPIR-V. */

import { inFile } from "../base/diagnostic.js";
import { computeEntryPoints, type EntryPoint, entryPoints } from "../languages/spirv/core/entry-points.js";
import type { SpirvModule } from "../languages/spirv/core/module.js";
import { kernelName } from "../languages/spirv/vulkan/kernel-name.js";
import { reflect, sharedBytes } from "../languages/spirv/vulkan/reflect.js";
import { runVulkanJob, vulkanLauncher } from "../launchers/vulkan/client.js";
import { instrumentOffline, loadKernel } from "../toolchains/kernel-files/kernel-file.js";
import { asProgram, jobBufferOf, type Prepared, type Request, usage, wantedDevice } from "./request.js";
import { specialise } from "./specialise.js";
import { bindArguments, sharedMemoryHelp } from "./vulkan-arguments.js";

export async function prepareVulkan(request: Request): Promise<Prepared> {
  const { file, args, grid, wantedSize, rounds, options } = request;
  if (options.sharedBytes) throw usage("--shared does nothing in Vulkan", sharedMemoryHelp);
  const module = await loadKernel(file, options);
  const entry = inFile(file, () => chooseEntry(module, options.entry));
  const takes = inFile(file, () => {
    // What the layer would only note is an error here, where the user can correct it at once.
    instrumentOffline(module, { entry: entry.name });
    return reflect(module, entry);
  });
  const { buffers, pushConstants } = bindArguments(takes, args, options);
  const { values, groupSize } = specialise(module, takes.groupSize, options.spec ?? {}, wantedSize);
  const job = {
    ...(await wantedDevice(vulkanLauncher, options)),
    source: {
      code: new Uint8Array(module.words.buffer),
      entry: entry.name,
      specialisation: values,
      pushConstants,
    },
    spirvMinor: (module.version >>> 8) & 0xff,
    buffers: buffers.map(({ parameter, argument }) => ({ ...parameter, ...jobBufferOf(argument, options) })),
    sharedBytes: inFile(file, () => sharedBytes(module, entry, values)),
    grid,
    groupSize,
    ...rounds,
  };
  return {
    name: kernelName(module, entry.name, file),
    async launch(env) {
      const results = await runVulkanJob("launch", job, asProgram(env));
      return args.map((arg) => results[buffers.findIndex(({ argument }) => argument === arg)] ?? null);
    },
  };
}

function chooseEntry(module: SpirvModule, name: string | undefined): EntryPoint {
  const entries = computeEntryPoints(entryPoints(module), name);
  if (entries.length === 1) return entries[0];
  const names = entries.map((entry) => entry.name).join(", ");
  throw usage("the module has several compute entry points", `choose one with --entry: ${names}`);
}
