/** The Vulkan layer's side of a capture: what its messages hold. */

import { availableParallelism } from "node:os";
import { KclockError } from "../../../base/diagnostic.js";
import { digest } from "../../../base/files.js";
import { readSpirv } from "../../../languages/spirv/core/read.js";
import { describeSpecialisation } from "../../../languages/spirv/core/specialisation.js";
import { instrumentSpirv } from "../../../languages/spirv/vulkan/instrument.js";
import { kernelName } from "../../../languages/spirv/vulkan/kernel-name.js";
import { usesSubGroups } from "../../../languages/spirv/vulkan/sub-group-use.js";
import { vulkanDevice } from "../../../launchers/vulkan/client.js";
import { takesZones, type VulkanFacts } from "../../../launchers/vulkan/facts.js";
import { untakenNotes } from "../../../planner/untaken.js";
import { encodeFields, type FieldReader } from "../../channel/protocol.js";
import { environmentFrom } from "../../program/environment.js";
import { editors } from "../../recorders.js";
import { buildShim } from "../../shims/build.js";
import type { Backend, Environment, ShimDevice, ShimKernel } from "../backend.js";
import { offerLayer } from "./loader.js";

export const vulkanBackend: Backend = {
  api: "vulkan",

  attach: async (environment, onProgress) => offerLayer(await buildShim("vulkan", onProgress), environment),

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
};

/** Vulkan does not say. Lavapipe has a thread for each core, and every version of it allows up to 16. */
function unitsOf({ driverName }: VulkanFacts, { LP_NUM_THREADS: asked }: Environment): number | undefined {
  const threads = Math.max(Number(asked ?? availableParallelism()), 1);
  return driverName === "llvmpipe" && Number.isInteger(threads) && threads <= 16 ? threads : undefined;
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
        const {
          code: twin,
          inBranches,
          notes,
          ...rest
        } = instrumentSpirv(module, {
          ...settings,
          entry,
          zones,
          binding,
        });
        // The layer is also told whether the twin needs sub-groups as wide as the original's.
        const answer = encodeFields([twin, Number(usesSubGroups(module))]);
        return {
          ...rest,
          code: answer,
          abilities: editors["spirv/vulkan"].abilities,
          notes: [...notes, ...untakenNotes(inBranches, calibrated, settings.timeline)],
        };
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
