/** Finds the programs of the CUDA toolkit, where it is installed. */

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The first on PATH, or else in the toolkit that the environment names, or that in the usual place. */
export function findTool(name: "nvcc" | "ptxas"): string | undefined {
  const { PATH = "", CUDA_HOME, CUDA_PATH, TRITON_PTXAS_PATH } = process.env;
  const toolkit = join(CUDA_HOME || CUDA_PATH || "/usr/local/cuda", "bin");
  const paths = [...PATH.split(delimiter), toolkit].filter(Boolean).map((directory) => join(directory, name));
  if (name === "ptxas" && TRITON_PTXAS_PATH) paths.push(TRITON_PTXAS_PATH);
  return paths.find((path) => existsSync(path));
}
