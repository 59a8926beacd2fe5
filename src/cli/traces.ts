/** Which traces a reading command takes. */

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { KclockError } from "../base/diagnostic.js";
import { systemMessage } from "../base/files.js";
import { formatRanges } from "../base/quantities.js";
import { defaultTrace } from "../capture/options.js";
import { emptyNameOf } from "../trace/format.js";
import { readTrace } from "../trace/reader.js";
import type { Program } from "../trace/schema.js";
import { printWarning } from "./terminal.js";

export function tracesOrDefault(given: readonly string[]): readonly string[] {
  const { traces, warning } = given.length > 0 ? { traces: given } : defaultTracesIn(".");
  if (warning) printWarning(warning);
  return traces.map((trace) => latestOf(trace, traces));
}

/** The trace, or the recording without launches that was made in its name since. */
export function lastRecordedAs(trace: string): string {
  const empty = emptyNameOf(trace);
  const [kept, latest] = [trace, empty].map((file) => attempt(() => statSync(file).mtimeMs));
  return kept !== undefined && latest !== undefined && latest > kept ? empty : trace;
}

/**
 * A recording without launches leaves the earlier trace in place. That one is read, unless it is a rank's and the
 * other ranks have newer ones: two jobs would then pass for one.
 */
function latestOf(trace: string, all: readonly string[]): string {
  const empty = lastRecordedAs(trace);
  if (empty === trace) return trace;
  const kept = statSync(trace);
  const isRanks = (file: string) => attempt(() => programOf(file))?.rank !== undefined;
  const beganLater = (other: string) => (attempt(() => statSync(other).birthtimeMs) ?? 0) > kept.mtimeMs;
  if (isRanks(trace) && all.some((other) => beganLater(other) && isRanks(other))) {
    printWarning(
      `${trace} is left out, being of an earlier job; this rank's latest recording has no launches`,
    );
    return empty;
  }
  printWarning(`${trace} is not the latest recording; that one has no launches, and is in ${empty}`);
  return trace;
}

export function defaultTracesIn(directory: string): { traces: string[]; warning?: string | undefined } {
  const names = attempt(() => readdirSync(directory)) ?? [];
  const ofRanks = names.filter((name) => /^trace-\d+\.kct$/.test(name)).sort((a, b) => rankIn(a) - rankIn(b));
  if (ofRanks.length === 0) return { traces: [defaultTrace] };
  if (names.includes(defaultTrace)) {
    const changed = (name: string) => attempt(() => statSync(join(directory, name)).mtimeMs) ?? 0;
    const isStale = changed(ofRanks[0]) > changed(defaultTrace);
    const warning = `reading ${defaultTrace}, though ${ofRanks[0]} is newer; name the ranks' traces to read those`;
    return { traces: [defaultTrace], warning: isStale ? warning : undefined };
  }
  // A job replaces the traces of its own ranks, so the first is of the latest job, and a larger one leaves some over.
  const jobs = ofRanks.flatMap((name) => {
    const program = attempt(() => programOf(join(directory, name)));
    return program ? [{ name, ranks: program.ranks }] : [];
  });
  const stale = new Set(jobs.filter(({ ranks }) => ranks !== jobs[0].ranks).map(({ name }) => name));
  if (stale.size === 0) return { traces: ofRanks };
  return {
    traces: ofRanks.filter((name) => !stale.has(name)),
    warning: `trace-N.kct is left out for N = ${formatRanges([...stale].map(rankIn))}, being of another job than ${jobs[0].name}; name them to read them`,
  };
}

const rankIn = (name: string) => Number(name.replace(/\D/g, ""));

function programOf(file: string): Program | undefined {
  // A pipe can be read only once.
  const [first] = statSync(file).isFile() ? readTrace(file) : [];
  return first?.type === "program" ? first : undefined;
}

/** What cannot be read is left for the command itself to explain. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof KclockError || systemMessage(error)) return undefined;
    throw error;
  }
}
