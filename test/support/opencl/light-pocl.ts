/**
 * In each process that compiles, PoCL first parses its whole library of built-in functions: up to two seconds,
 * and most of a small kernel's build. It looks for that beside itself, so a tree of links gives it one without
 * the functions that no test calls. Those that stay are unchanged, and a call of another fails the build.
 */

import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../../src/base/files.ts";
import { madeOnce } from "../run/made-once.ts";
import { built, hasCpuFlag, succeed } from "../tools.ts";

export interface PoclInstallation {
  readonly prefix: string;
  /** The directory of `libpocl.so.2`, from the prefix. */
  readonly libraries: string;
}

/** Those of halves or of vectors longer than two, conversions of vectors, and the helpers that only they call. */
const spare = "Dh|Dv(3|4|8|16)_|convert_.*Dv|^Sleef_|^__pocl_atomic";

/** Gives the file for `OCL_ICD_VENDORS`. */
export function lightPocl({ prefix, libraries }: PoclInstallation, env): string {
  const tree = madeOnce(`pocl-${digest(prefix)}`, (tree) => {
    const library = join(libraries, "libpocl.so.2");
    // PoCL has a library for each kind of processor. On an older one it takes another, which stays whole.
    const variant = hasCpuFlag("avx512f") ? "-avx512.bc" : "-avx2.bc";
    for (const folder of [libraries, "share/pocl"]) {
      mkdirSync(join(tree, folder), { recursive: true });
      for (const name of readdirSync(join(prefix, folder))) {
        const [whole, light] = [prefix, tree].map((root) => join(root, folder, name));
        if (!name.endsWith(variant)) symlinkSync(whole, light);
        else succeed([built("lighten", "-ldl"), join(prefix, library), spare, whole, light], { env });
      }
    }
    writeFileSync(join(tree, "pocl.icd"), join(tree, library));
  });
  return join(tree, "pocl.icd");
}
