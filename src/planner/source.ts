/** The text of a kernel's source files, which the trace carries so that it can be read anywhere. */

import { win32 } from "node:path";
import type { Diagnostic } from "../base/diagnostic.js";
import type { Site } from "./sites.js";

export interface Source {
  /** As sites name it. */
  readonly file: string;
  readonly text: string;
}

/** The flags with which a language's compilers record lines, and the text of the source. */
export interface DebugFlags {
  readonly lines: string;
  readonly text: string;
}

/** What the compiler left out that would help to find the automatic sites. A named zone is found by its name. */
export function describeSources(
  sites: readonly Site[],
  sources: readonly Source[],
  flags: DebugFlags,
): Diagnostic[] {
  const automatic = sites.filter(({ kind }) => kind !== "zone");
  if (automatic.length === 0) return [];
  if (automatic.every(({ line }) => line === null)) {
    const message = "the kernel has no line information, so its sites are only numbered";
    return [{ code: "no-lines", message, help: `compile it with ${flags.lines}, and do not strip it` }];
  }
  if (sources.length > 0) return [];
  const message = "the kernel has line numbers, but not the text of its source";
  return [{ code: "no-source", message, help: `compile it with ${flags.text}` }];
}

/**
 * The lines of a source, by the numbers that a compiler gives them, which `#line` changes. A number that several
 * lines have stands for none, since a wrong line is worse than no line.
 */
export function numberedLines({ file, text }: Source): Map<number, string | null> {
  const lines = new Map<number, string | null>();
  let [number, isOwn] = [1, true];
  for (const line of text.split(/\r\n?|\n/)) {
    const [, next, named] = /^\s*#\s*line\s+(\d+)(?:\s+"([^"]*)")?/.exec(line) ?? [];
    if (next !== undefined) {
      number = Number(next);
      if (named !== undefined) isOwn = win32.basename(named) === win32.basename(file);
    } else if (isOwn) {
      lines.set(number, lines.has(number) ? null : line);
      number++;
    }
  }
  return lines;
}
