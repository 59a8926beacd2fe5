/** Where in the source a PTX statement comes from, by `.loc`. */

import type { Place } from "../../base/diagnostic.js";
import type { DebugFlags, Source } from "../../planner/source.js";
import { sourceFileAt } from "../common/source-file.js";
import type { PtxFunction, PtxModule } from "./module.js";

export const debugFlags: DebugFlags = {
  lines: "-lineinfo (Clang: -gline-tables-only)",
  text: "paths that lead to the source on this machine, since PTX holds only the names of files",
};

/** The headers of the CUDA toolkit, of compilers and of Triton. */
const library =
  /\/(cuda[^/]*\/(bin\/\.\.\/+)?include|targets\/[^/]+\/+include|nvidia\/\w+\/include|include\/(cccl|cub|cuda|thrust)|clang\/[\d.]+\/include|usr\/include|triton\/language)\//;

const ownership = new Map<string, boolean>();

function isUsers({ file }: Place): boolean {
  if (file === undefined) return false;
  if (!ownership.has(file)) ownership.set(file, !library.test(file.replaceAll("\\", "/")));
  return ownership.get(file) === true;
}

/** More than any source that a person would read. */

/**
 * The place to show for inlined code, given its own and that shown for its caller: the innermost in the user's
 * files. Else every barrier of cooperative groups would be one site, on a line of the toolkit.
 */
export function shownPlace(own: Place, caller: Place | undefined): Place {
  return caller && isUsers(caller) && !isUsers(own) ? caller : own;
}

/** Its own position, and that of the call if it was inlined. */
const location = /^((\d+)\s+(\d+)\s+\d+)(?:.*\binlined_at\s+((\d+)\s+(\d+)\s+\d+))?/s;

/** The place of each statement. */
export function placesOf({ files }: PtxModule, { body }: PtxFunction): Place[] {
  // `inlined_at` names the latest `.loc` with that file, line and column.
  const shown = new Map<string, Place>();
  const placeAt = (file: string, line: string) =>
    Number(line) > 0 ? { file: files.get(Number(file))?.path, line: Number(line) } : undefined;
  let current: Place = {};
  return body.map(({ name, operands }) => {
    if (name !== ".loc") return current;
    const [, position, file, line, call, callFile, callLine] = location.exec(operands) ?? [];
    const own = placeAt(file, line);
    // Line 0 is code that the compiler made up. It counts with what came before.
    if (own) current = call ? shownPlace(own, shown.get(call) ?? placeAt(callFile, callLine)) : own;
    shown.set(position, current);
    return current;
  });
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
