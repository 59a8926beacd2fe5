/** What a path holds, asked before it is read twice or replaced. */

import { closeSync, openSync, readSync, statSync } from "node:fs";
import { KclockError } from "../base/diagnostic.js";
import { magic } from "./format.js";

/** Refuses a trace that could be read only once. `message` says who needs it twice. */
export function checkRereadable(file: string, message: string): void {
  if (!isPipe(file)) return;
  throw new KclockError({ code: "usage", message, place: { file }, help: "save the trace to a file first" });
}

function isPipe(file: string): boolean {
  try {
    const stats = statSync(file);
    return stats.isFIFO() || stats.isSocket();
  } catch {
    // The reader has the words for a file that is out of reach.
    return false;
  }
}

export function isTrace(file: string): boolean {
  try {
    if (!statSync(file).isFile()) return false;
    const [descriptor, head] = [openSync(file, "r"), Buffer.alloc(magic.length)];
    readSync(descriptor, head);
    closeSync(descriptor);
    return head.equals(magic);
  } catch {
    // The writer has the words for a file that is out of reach.
    return false;
  }
}
