/** Builds the programs of this folder with the CUDA toolkit. */

import { dirname, join } from "node:path";
import { root } from "../../../scripts/tools.js";
import { cudaTool } from "../header/compilers.ts";
import { succeed } from "../tools.ts";

export const programFile = (name) => join(root, "test/inputs/cuda", name);

export const toolkitVersion = () =>
  Number(/release (\d+)/.exec(succeed([cudaTool("nvcc"), "--version"]).stdout)[1]);

/** The flag by which a host compiler finds `cuda.h`. */
export function cudaHeaders() {
  const { stdout } = succeed([cudaTool("nvcc"), "-M", programFile("kernels.cu")]);
  return `-isystem${dirname(/\S+\/cuda_runtime\.h/.exec(stdout)[0])}`;
}
