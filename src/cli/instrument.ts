import { Command } from "./commander.js";
import { each } from "./options.js";

export const instrumentCommand = new Command("instrument")
  .description("write a kernel as record would load it; needs no device")
  .argument("<file>", "a GLSL compute shader (.comp) or a SPIR-V module (.spv)")
  .requiredOption("-o, --output <file>", "the instrumented SPIR-V module")
  .option("--timeline", "keep every zone, and not only the totals")
  .option("--entry <name>", "keep only this entry point")
  .option("-D, --define <name=value>", "a macro for the compiler", each(String))
  .option("-I, --include <dir>", "an include directory for the compiler", each(String))
  .action(async (file, { output, timeline, entry, define, include }) => {
    const { instrumentFile } = await import("../languages/kernel-file.js");
    await instrumentFile(file, output, { timeline, entry, defines: define, includeDirectories: include });
  });
