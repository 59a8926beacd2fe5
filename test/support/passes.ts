import { scratchFile, succeed } from "./tools.ts";

/** As DXC and Slang can leave a module: with phis, and yet with its calls and early returns. */
export function toSsa(file) {
  const output = scratchFile("module.spv");
  succeed([
    "spirv-opt",
    "--ssa-rewrite",
    "--eliminate-dead-code-aggressive",
    "--merge-blocks",
    file,
    "-o",
    output,
  ]);
  return output;
}
