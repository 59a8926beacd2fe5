/** How far a pass over some traces has come. */

import { statSync } from "node:fs";

/** Told the `endByte` of each launch that is read, with the index of its trace. */
export type OnLaunchRead = (trace: number, endByte: number) => void;

/** `onProgress` is given the fraction of the bytes that has been read. */
export function progressOver(
  files: readonly string[],
  onProgress?: (fraction: number) => void,
): OnLaunchRead {
  const starts = [0];
  for (const file of files) starts.push(starts[starts.length - 1] + sizeOf(file));
  const allBytes = starts[files.length];
  return (trace, endByte) => allBytes > 0 && onProgress?.(Math.min((starts[trace] + endByte) / allBytes, 1));
}

/** The reader has the words for a file that cannot be read. */
function sizeOf(file: string): number {
  try {
    return statSync(file).size;
  } catch {
    return 0;
  }
}
