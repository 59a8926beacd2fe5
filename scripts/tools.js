/**
 * What kclock's example, tests and checks need besides Node. This file and `setup.js` are plain JavaScript,
 * typed in comments, because they run before anything is installed.
 */

import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} command */
export function hasCommand(command) {
  return (process.env.PATH ?? "").split(delimiter).some((directory) => existsSync(join(directory, command)));
}

/**
 * The Vulkan manifests in the standard places.
 * @param {"icd.d" | "explicit_layer.d"} kind
 */
export function vulkanManifests(kind) {
  return ["/usr/share", "/usr/local/share", "/etc"]
    .map((prefix) => join(prefix, "vulkan", kind))
    .filter(existsSync)
    .flatMap((directory) => readdirSync(directory).map((name) => join(directory, name)));
}

export const systemLavapipe = () => vulkanManifests("icd.d").find((file) => /lvp_icd\.(?!i686)/.test(file));

const hasHeaders = () =>
  ["/usr", "/usr/local", process.env.VULKAN_SDK].some(
    (prefix) => prefix && existsSync(join(prefix, "include/vulkan/vk_layer.h")),
  );

/** Mesa's package is needed only if neither a GPU's driver nor lavapipe is there. */
const hasDevice = () =>
  Boolean(process.env.VK_ICD_FILENAMES || process.env.VK_DRIVER_FILES || systemLavapipe()) ||
  (vulkanManifests("icd.d").length > 0 && ["/dev/dri", "/dev/nvidiactl"].some(existsSync));

/** @typedef {{ what: string, debian: string, isPresent: () => boolean }} Need */

/** @type {(what: string, debian: string, command: string) => Need} */
const program = (what, debian, command) => ({ what, debian, isPresent: () => hasCommand(command) });

/** @type {Need[]} */
const toProfile = [
  program("a C++ compiler", "g++", "c++"),
  program("glslang", "glslang-tools", "glslangValidator"),
  { what: "the Vulkan loader and headers", debian: "libvulkan-dev", isPresent: hasHeaders },
  { what: "a Vulkan driver, such as Mesa's lavapipe", debian: "mesa-vulkan-drivers", isPresent: hasDevice },
];

/** @type {Need[]} */
const toTest = [
  ...toProfile,
  { what: "Mesa's lavapipe", debian: "mesa-vulkan-drivers", isPresent: () => Boolean(systemLavapipe()) },
  program("SPIRV-Tools", "spirv-tools", "spirv-val"),
  program("ffmpeg", "ffmpeg", "ffmpeg"),
  {
    what: "the Vulkan validation layer",
    debian: "vulkan-validationlayers",
    isPresent: () => vulkanManifests("explicit_layer.d").some((file) => file.includes("khronos_validation")),
  },
];

/** By the task that `setup.js` is given. */
export const tasks = {
  start: { needs: toProfile, conda: false },
  test: { needs: toTest, conda: true },
  lint: {
    needs: [...toProfile, program("clang-format 14", "clang-format-14", "clang-format-14")],
    conda: true,
  },
};

/** Newer than Debian's: a second driver, loader, compiler and validator to test against. */
export const condaPackages = [
  "mesa-lavapipe=26",
  "libvulkan-loader",
  "libvulkan-headers",
  "vulkan-validation-layers",
  "glslang",
  "spirv-tools",
  // The generated tables are compared with this grammar, so it is pinned.
  "spirv-headers=1.4.350",
];

/** Outside the checkout, so that clones share it, and named after the list, so that a change takes effect. */
export const condaPrefix = join(
  process.env.XDG_CACHE_HOME || join(homedir(), ".cache"),
  "kclock-tools",
  createHash("sha256").update(condaPackages.join()).digest("hex").slice(0, 8),
);

/** Written last, so that an interrupted installation is done again. */
export const condaStamp = join(condaPrefix, ".complete");
