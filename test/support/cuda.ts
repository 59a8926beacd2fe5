/** CUDA without a GPU: PTX for the interpreter. */

import { readFileSync } from "node:fs";
import { compiled, cudaTool, includeFlag } from "./compilers.ts";

/** What nvcc makes of a file for sm_90. */
export const ptxOf = (file, ...flags) =>
  readFileSync(compiled([cudaTool("nvcc"), "-arch=sm_90", "-ptx", includeFlag, ...flags, file]), "utf8");
