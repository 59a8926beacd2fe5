/** Gets the layer into a program, whatever the age of its Vulkan loader, and leaves the user's own layers in. */

import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { accessing, writeOutput } from "../../../base/files.js";
import { claimDirectory } from "../../../base/private-directories.js";
import { putFirst } from "../../program/environment.js";
import type { Environment } from "../backend.js";

const layerName = "VK_LAYER_KCLOCK_capture";

/** Where a loader looks under each of XDG_CONFIG_DIRS, and what those are if the variable is empty. */
const [layerFolder, defaultConfigDirs] = ["vulkan/explicit_layer.d", "/etc/xdg"];

/** Gives what to add to the environment. */
export function offerLayer(library: string, environment: Environment): Environment {
  const root = dirname(library);
  const folder = join(root, layerFolder);
  writeManifest(folder, library);
  // Old loaders order layers by search path and new ones by name, so ours is first in both: the others then see
  // what the driver sees.
  const named = { VK_INSTANCE_LAYERS: putFirst(layerName, environment.VK_INSTANCE_LAYERS) };
  // Even when empty, it takes the place of every other path.
  if (environment.VK_LAYER_PATH !== undefined)
    return { ...named, VK_LAYER_PATH: putFirst(folder, environment.VK_LAYER_PATH) };
  return {
    ...named,
    VK_ADD_LAYER_PATH: putFirst(folder, environment.VK_ADD_LAYER_PATH),
    // For loaders before 1.3.207. Later ones search a folder only once.
    XDG_CONFIG_DIRS: putFirst(root, environment.XDG_CONFIG_DIRS || defaultConfigDirs),
  };
}

function writeManifest(folder: string, library: string): void {
  const manifest = join(folder, "layer.json");
  if (existsSync(manifest)) return;
  accessing(folder, "create the folder", () => claimDirectory(folder));
  const layer = {
    name: layerName,
    type: "GLOBAL",
    library_path: relative(folder, library),
    api_version: "1.4.0",
    implementation_version: "1",
    description: "Times compute kernels for kclock",
    functions: { vkNegotiateLoaderLayerInterfaceVersion: "kclockNegotiate" },
  };
  writeOutput(manifest, JSON.stringify({ file_format_version: "1.1.2", layer }, null, 2));
}
