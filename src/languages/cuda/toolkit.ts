/** Runs the programs of the CUDA toolkit, where it is installed. */

import { execFile } from "node:child_process";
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

export interface Outcome {
  readonly hasFailed: boolean;
  readonly output: string;
}

export function runTool(program: string, args: readonly string[]): Promise<Outcome> {
  return new Promise((resolve) => {
    execFile(program, args, { maxBuffer: 1 << 28 }, (error, stdout, stderr) => {
      resolve({ hasFailed: error !== null, output: stdout + stderr || (error?.message ?? "") });
    });
  });
}
