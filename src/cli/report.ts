import { defaultTrace } from "../capture/options.js";
import { Command, Option } from "./commander.js";

export const reportCommand = new Command("report")
  .description("show the statistics of traces, with kernels ranked by their share of the time")
  .argument("[trace...]", "the traces", [defaultTrace])
  .addOption(
    new Option("--by <key>", "split each kernel by the size of its launches").choices(["grid"] as const),
  )
  .option("--json", "print JSON")
  .action(async (traces, { by, json }) => {
    const { analyseWithProgress, hasColour, printWarning } = await import("./terminal.js");
    const { formatReport } = await import("../present/report.js");
    const { formatJson } = await import("../present/text.js");
    const report = await analyseWithProgress(traces, by);
    process.stdout.write(
      json ? formatJson(report) : formatReport(report, { colour: hasColour(process.stdout) }),
    );
    // Whoever sends the report elsewhere should still hear of these.
    if (json || !process.stdout.isTTY) for (const { message } of report.warnings) printWarning(message);
  });
