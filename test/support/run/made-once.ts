/** What several test files need, though they run side by side in processes of their own. */

import { closeSync, existsSync, openSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const flock = createRequire(import.meta.url)("koffi")
  .load("libc.so.6")
  .func("int flock(int, int)");
const exclusive = 2;

/** A path that `make` fills once for all test files. The kernel frees the lock of a process that dies. */
export function madeOnce(name: string, make: (path: string) => unknown): string {
  const path = join(process.env.KCLOCK_TEST_DIR, name);
  const lock = openSync(`${path}.lock`, "a");
  try {
    // It fails when a signal interrupts it.
    while (flock(lock, exclusive) !== 0);
    if (!existsSync(`${path}.done`)) make(path);
    writeFileSync(`${path}.done`, "");
    return path;
  } finally {
    closeSync(lock);
  }
}
