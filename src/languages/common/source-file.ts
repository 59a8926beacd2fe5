/** The text of a file that compiled code only names. It may have changed since, which each caller judges in its own way. */

import { readFileSync, type Stats, statSync } from "node:fs";

const largestBytes = 4 << 20;

/** Undefined if the path leads to no such file on this machine. */
export function sourceFileAt(path: string): { bytes: Buffer; stats: Stats } | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= largestBytes ? { bytes: readFileSync(path), stats } : undefined;
  } catch {
    return undefined;
  }
}
