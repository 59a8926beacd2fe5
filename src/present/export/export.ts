/** Traces in, a file for other tools out. Memory holds one launch, however long the traces are. */

import { jobWarningsOf } from "../../analysis/jobs.js";
import type { TimeBase } from "../../analysis/timeline/base.js";
import { KclockError } from "../../base/diagnostic.js";
import { isSameFile, streamOutput, type Write } from "../../base/files.js";
import { plural } from "../../base/quantities.js";
import { progressOver } from "../../trace/progress.js";
import type { Note } from "../../trace/schema.js";
import { Axis, describeBase, titleOf } from "./bases.js";
import { ByteStream } from "./bytes.js";
import { ChromeWriter } from "./chrome.js";
import { Csv } from "./csv.js";
import type { Exporter } from "./format.js";
import { type ExportFormat, formatOf } from "./format-names.js";
import { placedLaunches } from "./launches.js";
import { PerfettoWriter } from "./perfetto.js";
import { Slices } from "./slices.js";
import { type Source, type Survey, survey } from "./survey.js";

export interface ExportOptions {
  /** By default, the one that the output's name implies. */
  readonly format?: ExportFormat | undefined;
  /** Called after each launch, with the fraction of the bytes that has been exported. */
  readonly onProgress?: ((fraction: number) => void) | undefined;
}

export interface Exported {
  readonly format: ExportFormat;
  /** Slices, or rows. */
  readonly count: number;
  /** One for each device of each trace. */
  readonly bases: (TimeBase & { readonly title: string; readonly description: string })[];
  readonly warnings: Note[];
}

/** About so much of an export's time goes into its first pass. */
const surveyShare = 0.2;

/** An `output` of `-` is standard output. A file is written whole or not at all. */
export function exportTraces(
  traces: string | readonly string[],
  output: string,
  options: ExportOptions = {},
): Exported {
  const files = typeof traces === "string" ? [traces] : traces;
  const format = formatOf(output, options.format);
  if (files.some((file) => isSameFile(file, output))) {
    const help = "choose another file with -o";
    throw new KclockError({
      code: "usage",
      message: "the export would replace its trace",
      place: { file: output },
      help,
    });
  }
  const [onSurveyed, onExported] = [
    progressOver(files, (fraction) => options.onProgress?.(surveyShare * fraction)),
    progressOver(files, (fraction) => options.onProgress?.(surveyShare + (1 - surveyShare) * fraction)),
  ];
  const surveys = files.map((file, index) => survey(file, (endByte) => onSurveyed(index, endByte)));
  const sources = surveys.flatMap((one) => one.sources);
  const warnings = [...jobWarningsOf(surveys), ...surveys.flatMap((one) => one.warnings)];
  const axis = new Axis(sources);
  const title = (source: Source) => titleOf(source, files.length > 1);
  let count = 0;
  const fill = (stream: ByteStream) => {
    const Writer = format === "chrome" ? ChromeWriter : PerfettoWriter;
    const exporter: Exporter =
      format === "csv" ? new Csv(stream) : new Slices(new Writer(stream, axis.isHostClock), axis, title);
    for (const [index, one] of surveys.entries())
      warnings.push(...exportTrace(one, exporter, (endByte) => onExported(index, endByte)));
    exporter.finish?.();
    count = exporter.count;
  };
  const produce = (write: Write, descriptor?: number) => {
    const stream = new ByteStream(write, descriptor);
    try {
      fill(stream);
    } finally {
      stream.close();
    }
  };
  streamOutput(output, produce);
  const bases = sources.map((source) => ({
    ...source.finder.base,
    title: title(source),
    description: format === "csv" ? describeBase(source) : axis.describe(source),
  }));
  return { format, count, bases, warnings };
}

function exportTrace(surveyed: Survey, exporter: Exporter, onBytes: (bytes: number) => void): Note[] {
  let orphans = 0;
  const countOrphans = (count: number) => {
    orphans += count;
  };
  for (const launch of placedLaunches(surveyed, countOrphans)) {
    exporter.add(launch);
    onBytes(launch.endByte);
  }
  if (orphans === 0) return [];
  return [
    {
      code: "unmatched",
      message: `${surveyed.file}: it has ${plural(orphans, "zone")} whose sub-group left no record, which cannot be placed`,
    },
  ];
}
