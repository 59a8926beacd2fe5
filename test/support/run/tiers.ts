/**
 * Which tests a project runs, and which tools they can reach.
 *
 * A tier sees none of a higher tier's tools, even where they are installed. So a test that is in too low a tier fails
 * on its author's machine, and not only on one that has just what that tier installs.
 */

import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";

const words = (text: string) => text.trim().split(/\s+/);

/** Every Linux has these. */
const basics = words(`
  awk basename bash cat chmod cmp cp cut dirname echo env false grep head id ls mkdir mkfifo mount mv nohup printenv
  printf prlimit readlink rm script sed seq setpriv setsid sh sleep stat taskset test timeout touch tr true uname
  unshare wc`);

const ofDebian = words(`
  as c++ cc chromium clang clang-15 g++ gcc glslangValidator ld llvm-spirv-15 nm npm spirv-as spirv-dis
  spirv-opt spirv-val`);

/** The commands that a tier can run, besides Node. The full tier can run any. */
export const commandsOf = { quick: basics, standard: [...basics, ...ofDebian] };

/** A project is named after its tier, and after the tags that its tests have. They lack the others. */
const tags = ["full", "timed"];
export const tierOf = (project: string) => project.split("-")[0];
export const filterOf = (project: string) =>
  tags.map((tag) => (project.includes(tag) ? tag : `!${tag}`)).join(" && ");
export const isRunBy = (project: string, testTags: readonly string[]) =>
  project === "quick" || tags.every((tag) => project.includes(tag) === testTags.includes(tag));

/** How the message of a failure begins if the test is to be tried again. */
export const measuredTime = "a measured time";

/** The variables that hide all higher tiers' tools. They lead to `directory`. */
export function confinementOf(tier: string, directory: string): Record<string, string> {
  if (!commandsOf[tier]) return {};
  const [PATH, nothing] = [join(directory, "bin"), join(directory, "nothing")];
  mkdirSync(PATH);
  symlinkSync(process.execPath, join(PATH, "node"));
  const folders = process.env.PATH.split(delimiter);
  for (const name of commandsOf[tier]) {
    const file = folders.map((folder) => join(folder, name)).find(existsSync);
    if (file) symlinkSync(file, join(PATH, name));
  }
  const noDrivers = { VK_DRIVER_FILES: nothing, VK_ICD_FILENAMES: nothing, OCL_ICD_VENDORS: nothing };
  return {
    PATH,
    // What comes from conda-forge is looked for under this.
    XDG_CACHE_HOME: directory,
    CUDA_HOME: nothing,
    TRITON_PTXAS_PATH: "",
    TRITON_PTXAS_BLACKWELL_PATH: "",
    KCLOCK_CLANG: "",
    ...(tier === "quick" && { ...noDrivers, CXX: "" }),
  };
}
