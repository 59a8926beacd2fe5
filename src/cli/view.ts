import { Command } from "./commander.js";
import { pageFile, tracesArgument } from "./options.js";

export const viewCommand = new Command("view")
  .description("open the HTML report of traces in the browser")
  .argument(...tracesArgument)
  .option("--html <file>", "the page (default: TRACE.html, beside the trace)", pageFile)
  .action(async (given, { html }) => {
    const { defaultPageOf, openPage, printPageName, writePageWithProgress } = await import("./page.js");
    const { printWarning } = await import("./terminal.js");
    const { tracesOrDefault } = await import("./traces.js");
    const traces = tracesOrDefault(given);
    const file = html ?? defaultPageOf(traces);
    for (const { message } of writePageWithProgress(traces, file).warnings) printWarning(message);
    printPageName(process.stdout, file);
    const failure = await openPage(file);
    if (failure) process.stderr.write(`${failure} Open the file in any browser; it needs no other file.\n`);
  });
