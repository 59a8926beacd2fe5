/** The standard streams: colour, progress, warnings and errors. */

import type { KclockError } from "../base/diagnostic.js";
import { rankOf } from "../capture/output/ranks.js";
import { formatDiagnostic, formatNote } from "../present/terminal/diagnostic.js";
import { type Colours, coloursIf, inert } from "../present/terminal/text.js";

type Stream = NodeJS.WriteStream;

/** Work that ends sooner shows no progress. */
const quietMs = 300;
const redrawMs = 100;

export function hasColour(stream: Stream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== "0" : Boolean(stream.isTTY) && TERM !== "dumb";
}

export const coloursOf = (stream: Stream): Colours => coloursIf(hasColour(stream));

export function printError({ diagnostic }: KclockError): void {
  process.stderr.write(formatDiagnostic(diagnostic, coloursOf(process.stderr)));
}

/** Of the lines in commander's errors, only a suggestion is its own. Any other line break came with an argument. */
export function printUsage(errors: readonly string[], help: readonly string[]): void {
  printLines(errors.flatMap((error) => error.trimEnd().split(/\n(?=\(Did you mean [^\n]*$)/)));
  process.stderr.write(help.join(""));
}

export function printLines(lines: readonly string[]): void {
  process.stderr.write(lines.map((line) => `${inert(line)}\n`).join(""));
}

export function printWarning(message: string): void {
  process.stderr.write(`${formatNote("warning", { message }, coloursOf(process.stderr)).join("\n")}\n`);
}

/** The ranks of a job share one terminal, so all but the first say only what goes wrong. */
export const isSpeaker = !rankOf()?.number;

/** One line on a terminal, which the next replaces and `null` removes. */
export function showProgress(activity: string | null): void {
  if (!isSpeaker || !process.stderr.isTTY || process.env.TERM === "dumb") return;
  const line = activity === null ? "" : `${inert(activity)}…`.slice(0, (process.stderr.columns || 80) - 1);
  process.stderr.write(`\r\x1b[K${line}`);
}

export function withProgress<T>(activity: string, work: (onProgress: (fraction: number) => void) => T): T {
  const firstDraw = performance.now() + quietMs;
  let nextDraw = firstDraw;
  const onProgress = (fraction: number) => {
    if (performance.now() < nextDraw) return;
    nextDraw = performance.now() + redrawMs;
    showProgress(`${activity} ${Math.floor(100 * fraction)}%`);
  };
  try {
    return work(onProgress);
  } finally {
    if (nextDraw > firstDraw) showProgress(null);
  }
}
