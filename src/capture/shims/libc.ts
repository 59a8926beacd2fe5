/**
 * Whether a built shim can be loaded on this machine. A shim brings its own C++ library, so that depends only on
 * the symbol versions that it wants from glibc. Trying it would take a process, and for CUDA a driver.
 */

import { readFileSync } from "node:fs";

/** The names stand in an ELF file's string table, both where it defines them and where it needs them. */
function versionsIn(library: Buffer): string[] {
  return [...new Set(library.toString("latin1").match(/(?<=\0)GLIBC_[\w.]+(?=\0)/g))].sort();
}

let offered: string[] | undefined;

/** Of the glibc that Node itself has loaded. None under another C library. */
export function libcVersions(): string[] {
  try {
    const [path] = /\/.*\/libc(\.so\.6|-[\d.]+\.so)/.exec(readFileSync("/proc/self/maps", "utf8")) ?? [];
    offered ??= path ? versionsIn(readFileSync(path)) : [];
    return offered;
  } catch {
    return [];
  }
}

export function fitsLibc(library: Buffer): boolean {
  const needed = versionsIn(library);
  return needed.length > 0 && needed.every((version) => libcVersions().includes(version));
}
