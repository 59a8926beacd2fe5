import { oneLine } from "../diagnostic.js";
import { Command } from "./commander.js";
import { each, withSiteOptions } from "./options.js";

export const instrumentCommand = withSiteOptions(
  new Command("instrument")
    .description("write a kernel as record would load it; needs no device")
    .argument("<file>", "a GLSL compute shader (.comp), OpenCL C (.cl) or a SPIR-V module (.spv)"),
)
  .requiredOption("-o, --output <file>", "the instrumented SPIR-V module, or OpenCL C")
  .option("--timeline", "keep every zone, and not only the totals")
  .option("--entry <name>", "keep only this entry point")
  .option("-D, --define <name=value>", "a macro for the compiler", each(String))
  .option("-I, --include <dir>", "an include directory for the compiler", each(String))
  .action(async (file, { output, define, include, ...options }) => {
    const { instrumentFile } = await import("../languages/kernel-file.js");
    const { printWarning } = await import("./terminal.js");
    const { notes } = await instrumentFile(file, output, {
      ...options,
      defines: define,
      includeDirectories: include,
    });
    for (const note of notes) printWarning(oneLine(note));
  });
