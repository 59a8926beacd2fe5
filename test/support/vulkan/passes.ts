import { scratchFile, succeed, system } from "../tools.ts";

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

/** With `[[maximally_reconverges]]`, which older tools know only by its number. */
export function reconverging(file) {
  const text = system
    .disassemble(file)
    .replace(/^(?= *(OpExtension|%\w+ = OpExtInstImport))/m, 'OpExtension "SPV_KHR_maximal_reconvergence"\n')
    .replace(/OpExecutionMode %\w+/, "$& !6023\n$&");
  return system.assemble(text, "--target-env", "vulkan1.0");
}
