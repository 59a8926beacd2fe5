/** Finds the programs of the CUDA toolkit, where it is installed. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { runTool, wordsOf } from "../../base/tool.js";

export const findTool = (name: "nvcc" | "ptxas") => findTools(name).at(0);

/** Those on PATH, and then that of the toolkit which the environment names, or of the one in the usual place. */
export function findTools(name: "nvcc" | "ptxas"): string[] {
  const {
    PATH = "",
    CUDA_HOME,
    CUDA_PATH,
    TRITON_PTXAS_PATH = "",
    TRITON_PTXAS_BLACKWELL_PATH = "",
  } = process.env;
  const toolkit = join(CUDA_HOME || CUDA_PATH || "/usr/local/cuda", "bin");
  const paths = [...PATH.split(delimiter), toolkit].filter(Boolean).map((directory) => join(directory, name));
  // Triton has a second, newer one for Blackwell.
  if (name === "ptxas")
    paths.push(...paths.map((path) => `${path}-blackwell`), TRITON_PTXAS_PATH, TRITON_PTXAS_BLACKWELL_PATH);
  return [...new Set(paths)].filter((path) => existsSync(path));
}

const versions = new Map<string, number>();

/** A tool's, as the driver gives its own: 12040 for 12.4. */
export async function versionOf(path: string): Promise<number> {
  const known = versions.get(path);
  if (known !== undefined) return known;
  const [, major, minor] = /release (\d+)\.(\d+)/.exec(wordsOf(await runTool(path, ["--version"]))) ?? [];
  const version = 1000 * Number(major) + 10 * Number(minor);
  versions.set(path, version);
  return version;
}
