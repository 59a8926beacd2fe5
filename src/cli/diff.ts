import { usage } from "../base/diagnostic.js";
import { plural } from "../base/quantities.js";
import { Command, InvalidArgumentError } from "./commander.js";
import { each, pair } from "./options.js";

function percentage(text: string): number {
  if (/^(\d+\.?\d*|\.\d+) ?%?$/.test(text.trim())) return Number.parseFloat(text);
  throw new InvalidArgumentError("Give a percentage such as 5 or 2.5%.");
}

function twoOf(traces: readonly string[]): readonly string[] {
  if (traces.length === 2) return traces;
  const help = "give two, or several on each side: kclock diff BEFORE… --against AFTER…";
  throw usage(`diff was given ${plural(traces.length, "trace")}`, help);
}

export const diffCommand = new Command("diff")
  .description("compare the kernels and zones of traces from before and after a change")
  .usage("[options] <before> <after>\n       kclock diff [options] <before...> --against <after...>")
  .argument("<trace...>", "the trace before and the trace after; with --against, those before")
  .option("--against <after...>", "the traces after; several on each side show the noise between runs")
  .option("--fail-above <percent>", "exit with 1 if a kernel got slower by more than this", percentage)
  .option(
    "--match <before=after>",
    "compare two kernels whose names differ, or NAME#ID",
    each(pair("BEFORE=AFTER")),
  )
  .option("--json", "print JSON")
  .action(async (traces, { against, failAbove, match = [], json }) => {
    const [before, after] = against ? [traces, against] : twoOf(traces).map((trace) => [trace]);
    const { lastRecordedAs, tracesOrDefault } = await import("./traces.js");
    const { diff } = await import("../analysis/diff/diff.js");
    const { formatDiff } = await import("../present/terminal/diff.js");
    const { formatJson } = await import("../present/terminal/text.js");
    const { hasColour, printWarning, withProgress } = await import("./terminal.js");
    // A check must not pass on the trace that an empty recording left in place.
    const judged = failAbove === undefined ? tracesOrDefault(after) : after.map(lastRecordedAs);
    const [baseline, options] = [tracesOrDefault(before), { failAbove, match: Object.fromEntries(match) }];
    const result = withProgress("Comparing", (onProgress) =>
      diff(baseline, judged, { ...options, onProgress }),
    );
    process.stdout.write(
      json ? formatJson(result) : formatDiff(result, { colour: hasColour(process.stdout) }),
    );
    if (json) for (const { message } of result.warnings) printWarning(message);
    if (!result.passed) process.exitCode = 1;
  });
