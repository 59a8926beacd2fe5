/** Where in the source a PTX statement comes from, by `.loc`. */

import type { Place } from "../../base/diagnostic.js";
import type { DebugFlags, Source } from "../../planner/source.js";
import { sourceFileAt } from "../common/source-file.js";
import { chainOf, type Frame, runsOf } from "./frames.js";
import type { PtxFunction, PtxModule } from "./module.js";

export const debugFlags: DebugFlags = {
  lines: "-lineinfo (Clang: -gline-tables-only)",
  text: "paths that lead to the source on this machine, since PTX holds only the names of files",
};

/** The headers of the CUDA toolkit, of compilers and of Triton. */
const library =
  /\/(cuda[^/]*\/(bin\/\.\.\/+)?include|targets\/[^/]+\/+include|nvidia\/\w+\/include|include\/(cccl|cub|cuda|thrust)|clang\/[\d.]+\/include|usr\/include|triton\/language)\//;

const ownership = new Map<string, boolean>();

export function isUsers({ file }: Place): boolean {
  if (file === undefined) return false;
  if (!ownership.has(file)) ownership.set(file, !library.test(file.replaceAll("\\", "/")));
  return ownership.get(file) === true;
}

/**
 * The place of each statement. That of inlined code is the innermost in the user's files, or else every loop of CUB
 * would be on a line of the toolkit. Code that the compiler made up counts with what came before.
 */
export function placesOf(module: PtxModule, source: PtxFunction, runs = runsOf(module, source)): Place[] {
  const frames = new Map(runs.map(({ start, frame }) => [start, frame]));
  let current: Place = {};
  return source.body.map((_, index) => {
    const frame = frames.get(index);
    if (frame) current = shownPlaceOf(frame);
    return current;
  });
}

function shownPlaceOf(frame: Frame): Place {
  return isUsers(frame.place)
    ? frame.place
    : (chainOf(frame).find(({ place }) => isUsers(place)) ?? frame).place;
}

/** Reads each source file once for all of a module's kernels. */
export class SourceTexts {
  private readonly known = new Map<string, Source[]>();

  constructor(private readonly module: PtxModule) {}

  /** Those that are on this machine, unless their size shows that they have changed. */
  of(paths: Iterable<string | null>): Source[] {
    return [...new Set(paths)].flatMap((path) => {
      if (path === null) return [];
      const found = this.known.get(path) ?? this.read(path);
      this.known.set(path, found);
      return found;
    });
  }

  private read(file: string): Source[] {
    const bytes = [...this.module.files.values()].find(({ path }) => path === file)?.bytes;
    const found = sourceFileAt(file);
    return found && found.stats.size === (bytes ?? found.stats.size)
      ? [{ file, text: found.bytes.toString() }]
      : [];
  }
}
