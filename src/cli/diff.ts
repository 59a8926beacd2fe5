import { Command, InvalidArgumentError } from "./commander.js";
import { each, pair } from "./options.js";

function percentage(text: string): number {
  if (/^(\d+\.?\d*|\.\d+) ?%?$/.test(text.trim())) return Number.parseFloat(text);
  throw new InvalidArgumentError("Give a percentage such as 5 or 2.5%.");
}

export const diffCommand = new Command("diff")
  .description("compare the kernels and zones of two traces")
  .argument("<before>", "the first trace")
  .argument("<after>", "the second trace")
  .option("--fail-above <percent>", "exit with 1 if a kernel got slower by more than this", percentage)
  .option("--match <before=after>", "compare two kernels whose names differ", each(pair("BEFORE=AFTER")))
  .option("--json", "print JSON")
  .action(async (before, after, { failAbove, match = [], json }) => {
    const { diff } = await import("../analysis/diff/diff.js");
    const { formatDiff } = await import("../present/diff.js");
    const { formatJson } = await import("../present/text.js");
    const { hasColour, printWarning } = await import("./terminal.js");
    const result = diff(before, after, { failAbove, match: Object.fromEntries(match) });
    process.stdout.write(
      json ? formatJson(result) : formatDiff(result, { colour: hasColour(process.stdout) }),
    );
    if (json) for (const { message } of result.warnings) printWarning(message);
    if (!result.passed) process.exitCode = 1;
  });
