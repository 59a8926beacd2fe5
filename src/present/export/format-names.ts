/** The formats by name. The command line needs these before it loads any of them. */

import { extname } from "node:path";
import { KclockError } from "../../base/diagnostic.js";

export const exportFormats = ["perfetto", "chrome", "csv"] as const;

export type ExportFormat = (typeof exportFormats)[number];

const byExtension = new Map<string, ExportFormat>([
  [".pftrace", "perfetto"],
  [".perfetto-trace", "perfetto"],
  [".pb", "perfetto"],
  [".json", "chrome"],
  [".csv", "csv"],
]);

export function formatOf(output: string, given: ExportFormat | undefined): ExportFormat {
  const format = given ?? byExtension.get(extname(output).toLowerCase());
  if (format && exportFormats.includes(format)) return format;
  throw new KclockError({
    code: "usage",
    message: given
      ? `there is no format ${JSON.stringify(given)}`
      : `the name ${JSON.stringify(output)} implies no format`,
    help: `give --format ${exportFormats.join("|")}, or a name that ends in .pftrace, .json or .csv`,
  });
}
