/** Locks between the processes that run test files side by side. The kernel frees those of one that dies. */

import { closeSync, constants, existsSync, openSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const flock = createRequire(import.meta.url)("koffi")
  .load("libc.so.6")
  .func("int flock(int, int)");
const operations = { shared: 1, exclusive: 2 };

/** Waits for the lock, and gives the function that frees it. */
export function lock(name: string, kind: keyof typeof operations): () => void {
  const file = openSync(
    join(process.env.KCLOCK_TEST_DIR, `${name}.lock`),
    constants.O_CREAT | constants.O_RDWR,
  );
  // It fails when a signal interrupts it.
  while (flock(file, operations[kind]) !== 0);
  return () => closeSync(file);
}

/** A path that `make` fills once for all test files. */
export function madeOnce(name: string, make: (path: string) => unknown): string {
  const path = join(process.env.KCLOCK_TEST_DIR, name);
  const free = lock(name, "exclusive");
  try {
    if (!existsSync(`${path}.done`)) make(path);
    writeFileSync(`${path}.done`, "");
    return path;
  } finally {
    free();
  }
}
