import { oneLine } from "../base/diagnostic.js";
import { Command } from "./commander.js";
import { each, targetOption } from "./options.js";

export const lowerCommand = new Command("lower")
  .description("rewrite clock reads into the form that a target runs")
  .argument("<file>", "a SPIR-V module (.spv), or LLVM IR as text (.ll)")
  .requiredOption(...targetOption)
  .requiredOption("-o, --output <file>", "the lowered module, in the same language")
  .option("--spirv-ext <list>", "-SPV_KHR_shader_clock forbids that extension", each(String))
  .action(async (file, { target, output, spirvExt }) => {
    const { lowerFile } = await import("../lowering/clock-file.js");
    const { printWarning } = await import("./terminal.js");
    const { warnings } = lowerFile(file, output, { target, spirvExt: spirvExt?.join() });
    for (const warning of warnings) printWarning(oneLine(warning));
  });
