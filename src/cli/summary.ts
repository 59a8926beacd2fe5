/** What `record` and `run` show when the recording is over. */

import { statSync } from "node:fs";
import { analyse } from "../analysis/analyse.js";
import { hasPeers } from "../capture/output/ranks.js";
import type { Recorded } from "../capture/record.js";
import { usuallyDetailed as detailed, formatReport } from "../present/terminal/report.js";
import { inert } from "../present/terminal/text.js";
import { hasColour, isSpeaker, printWarning, withProgress } from "./terminal.js";

export function printSummary(stream: NodeJS.WriteStream, recorded: Recorded): void {
  const { trace, elsewhere, rank, writeFailure } = recorded;
  // A pipe or a device cannot be read back.
  if (isSpeaker && statSync(trace, { throwIfNoEntry: false })?.isFile()) {
    const report = withProgress("Analysing", (onProgress) => analyse([trace], { onProgress }));
    // The other ranks write their own traces.
    const warnings = report.warnings.filter(({ code }) => code !== "ranks-missing");
    const whose = hasPeers(rank)
      ? ", of rank 0 alone; give `kclock report` every rank's to compare them"
      : "";
    stream.write(
      `${formatReport({ ...report, warnings }, { colour: hasColour(stream), detailed })}Trace: ${inert(trace)}${whose}\n`,
    );
  }
  if (elsewhere && !isSpeaker) printWarning(elsewhere);
  if (writeFailure) printWarning(writeFailure);
}
