/** The Vulkan layer's side of a capture: how it is loaded, and what its messages hold. */

import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { KclockError } from "../../diagnostic.js";
import { digest, writeOutput } from "../../files.js";
import { instrumentSpirv } from "../../languages/spirv/instrument.js";
import { kernelName } from "../../languages/spirv/kernel-name.js";
import { readSpirv } from "../../languages/spirv/read.js";
import { describeSpecialisation } from "../../languages/spirv/specialisation.js";
import { vulkanDevice } from "../../launchers/vulkan/client.js";
import { takesZones, type VulkanFacts } from "../../launchers/vulkan/facts.js";
import { untakenNotes } from "../../probes/untaken.js";
import type { Backend, Environment, ShimDevice, ShimKernel } from "../backend.js";
import { environmentFrom, putFirst } from "../environment.js";
import { buildShim } from "../native-build.js";
import type { FieldReader } from "../protocol.js";

const layerName = "VK_LAYER_KCLOCK_capture";

export const vulkanBackend: Backend = {
  api: "vulkan",

  async attach(environment, onProgress) {
    const library = await buildShim("vulkan", onProgress);
    const manifest = join(dirname(library), "layer.json");
    if (!existsSync(manifest)) writeOutput(manifest, JSON.stringify(manifestOf(library), null, 2));
    // The loader ignores VK_ADD_LAYER_PATH where VK_LAYER_PATH is set. Old loaders order layers by search
    // path and new ones by name, so ours is first in both: the others then see what the driver sees.
    const searchPath = environment.VK_LAYER_PATH ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH";
    return {
      [searchPath]: putFirst(dirname(library), environment[searchPath]),
      VK_INSTANCE_LAYERS: putFirst(layerName, environment.VK_INSTANCE_LAYERS),
    };
  },

  readDevice(fields): ShimDevice {
    const facts: VulkanFacts = {
      name: fields.text(),
      driverName: fields.text(),
      driverInfo: fields.text(),
      deviceType: fields.word(),
      driverVersion: fields.word(),
      uuid: fields.blob().toString("hex"),
      timestampPeriod: fields.float(),
      subgroupClock: fields.flag(),
      deviceClock: fields.flag(),
      bufferAddress: fields.flag(),
      subgroupOperations: fields.word(),
    };
    const environment = environmentFrom(
      fields.list(() => fields.text()),
      /^(VK_INSTANCE_LAYERS|VK_LOADER_LAYERS_ENABLE|VK_LOADER_DEBUG)$/,
    );
    return {
      ...vulkanDevice(facts, environment),
      units: unitsOf(facts, environment),
      readKernel: (kernelFields) => readKernel(kernelFields, facts),
    };
  },

  causesOfSilence: [
    "the program does not use Vulkan, or failed before it did",
    "it found no Vulkan driver: see whether `kclock devices` lists one",
    "it runs the work elsewhere (a container, a sandbox, sudo, a server), or with a cleared environment",
    "it bypasses the Vulkan loader, is a 32-bit program, or has layers turned off (VK_LOADER_LAYERS_DISABLE)",
  ],
};

/** Vulkan does not say. Lavapipe has a thread for each core, and every version of it allows up to 16. */
function unitsOf({ driverName }: VulkanFacts, { LP_NUM_THREADS: asked }: Environment): number | undefined {
  const threads = Math.max(Number(asked ?? availableParallelism()), 1);
  return driverName === "llvmpipe" && Number.isInteger(threads) && threads <= 16 ? threads : undefined;
}

function manifestOf(library: string) {
  return {
    file_format_version: "1.1.2",
    layer: {
      name: layerName,
      type: "GLOBAL",
      library_path: `./${basename(library)}`,
      api_version: "1.4.0",
      implementation_version: "1",
      description: "Times compute kernels for kclock",
      functions: { vkNegotiateLoaderLayerInterfaceVersion: "kclockNegotiate" },
    },
  };
}

function readKernel(fields: FieldReader, facts: VulkanFacts): ShimKernel {
  const [controlAddress, ringAddress] = [fields.long(), fields.long()];
  const [entry, subgroupSize] = [fields.text(), fields.word()];
  const constants = new Map(
    fields.list(() => [fields.word(), fields.blob()] as const).sort(([a], [b]) => a - b),
  );
  const code = fields.blob();
  const values = [...constants].map(([id, bytes]) => `${id}=${bytes.toString("hex")}`);
  const id = digest(code, entry, String(subgroupSize), ...values);
  try {
    const module = readSpirv(code);
    const specialisation = describeSpecialisation(module, constants);
    if (subgroupSize > 0) specialisation["sub-group size"] = String(subgroupSize);
    const zones = takesZones(facts);
    return {
      id,
      name: kernelName(module, entry),
      specialisation,
      instrument(settings, buffer, calibrated) {
        const binding = { ...buffer, controlAddress, ringAddress };
        const { inBranches, notes, ...rest } = instrumentSpirv(module, {
          ...settings,
          entry,
          zones,
          binding,
        });
        return { ...rest, notes: [...notes, ...untakenNotes(inBranches, calibrated, settings.timeline)] };
      },
    };
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
    const instrument = () => {
      throw error;
    };
    return { id, name: entry, specialisation: {}, instrument };
  }
}
