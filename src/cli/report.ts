import { splits } from "../analysis/report.js";
import { Command, Option } from "./commander.js";
import { pageFile, tracesArgument } from "./options.js";

export const reportCommand = new Command("report")
  .description("show the statistics of traces, with kernels ranked by their share of the time")
  .argument(...tracesArgument)
  .addOption(
    new Option("--by <key>", "split kernels by grid or rank, or their zones by sub-group or payload").choices(
      splits,
    ),
  )
  .option("--all", "show every kernel and row, and not only the costliest")
  .option("--json", "print JSON")
  .option("--html <file>", "also write the HTML report", pageFile)
  .action(async (traces, { by, all, json, html }) => {
    const { analyse } = await import("../analysis/analyse.js");
    const { hasColour, printWarning, withProgress } = await import("./terminal.js");
    const { tracesOrDefault } = await import("./traces.js");
    const { formatReport, usuallyDetailed } = await import("../present/terminal/report.js");
    const { formatJson } = await import("../present/terminal/text.js");
    const files = tracesOrDefault(traces);
    const report = html
      ? (await import("./page.js")).writePageWithProgress(files, html, by)
      : withProgress("Analysing", (onProgress) => analyse(files, { by, onProgress }));
    const options = { colour: hasColour(process.stdout), detailed: all ? undefined : usuallyDetailed };
    process.stdout.write(json ? formatJson(report) : formatReport(report, options));
    // Whoever sends the report elsewhere should still hear of these.
    if (json || !process.stdout.isTTY) for (const { message } of report.warnings) printWarning(message);
  });
