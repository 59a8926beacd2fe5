import { KclockError, oneLine } from "../base/diagnostic.js";
import { Command } from "./commander.js";
import { targetOption } from "./options.js";

const failedCheck = 1;

export const checkCommand = new Command("check")
  .description("validate the clock reads in SPIR-V or LLVM IR")
  .argument("<file>", "a SPIR-V module (.spv), or LLVM IR as text (.ll)")
  .requiredOption(...targetOption)
  .option("--json", "print JSON")
  .action(async (file, { target, json }) => {
    const { checkFile } = await import("../lowering/clock-file.js");
    const { formatChecked, shownErrors } = await import("../present/terminal/checked.js");
    const { formatJson } = await import("../present/terminal/text.js");
    const { printError, printWarning } = await import("./terminal.js");
    const checked = checkFile(file, { target });
    if (!checked.passed) process.exitCode = failedCheck;
    if (json) {
      process.stdout.write(formatJson(checked));
      return;
    }
    for (const error of checked.errors.slice(0, shownErrors)) printError(new KclockError(error));
    for (const warning of checked.warnings) printWarning(oneLine(warning));
    process.stdout.write(formatChecked(file, checked));
  });
