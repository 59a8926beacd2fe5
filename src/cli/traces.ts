/** Which traces a reading command takes when it is given none. */

import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { defaultTrace } from "../capture/options.js";
import { KclockError } from "../diagnostic.js";
import { systemMessage } from "../files.js";
import { formatRanges } from "../quantities.js";
import { readTrace } from "../trace/reader.js";
import type { Program } from "../trace/schema.js";
import { printWarning } from "./terminal.js";

export function tracesOrDefault(given: readonly string[]): readonly string[] {
  if (given.length > 0) return given;
  const { traces, warning } = defaultTracesIn(".");
  if (warning) printWarning(warning);
  return traces;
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
