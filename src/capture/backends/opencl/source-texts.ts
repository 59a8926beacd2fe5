/** Compilers of SPIR-V kernels record the names of source files and not their text, so that is read from disk. */

import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { cacheDirectory } from "../../../base/files.js";
import type { InstrumentedKernel } from "../../../languages/common/program.js";
import { sourceFileAt } from "../../../languages/common/source-file.js";
import type { OpenclSource } from "../../../languages/opencl-c/options.js";
import type { Source } from "../../../planner/source.js";
import { isSycl } from "../sycl.js";

/** How Khronos's translator passes on a file's checksum, in the place of its text. DPC++ gives none. */
const checksumPrefix = "//__CSK_MD5:";

/** A SYCL program holds its kernels, so they are no newer than its files. Other programs may load theirs from anywhere. */
export function latestBuildMs(libraries: readonly string[]): number {
  if (!isSycl(libraries)) return Infinity;
  const files = libraries.filter((path) => !path.startsWith(cacheDirectory()));
  return Math.max(...files.map((path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0));
}

/** The text of each file that has a site. One that has changed since the build is left out, as its lines would mislead. */
export function sourcesOf(kernel: InstrumentedKernel, module: OpenclSource, builtMs: number): Source[] {
  const code = Buffer.from(module.code);
  const embedded = kernel.sources.filter(({ text }) => !text.startsWith(checksumPrefix));
  const files = new Set(kernel.sites.flatMap(({ file }) => file ?? []));
  return [...files].flatMap((file) => {
    const own = embedded.find((source) => source.file === file);
    const found = own ? undefined : sourceFileAt(resolve(module.directory, file));
    if (!found) return own ?? [];
    const isUnchanged = code.includes(checksumPrefix)
      ? code.includes(createHash("md5").update(found.bytes).digest("hex"))
      : found.stats.mtimeMs <= builtMs;
    return isUnchanged ? { file, text: found.bytes.toString() } : [];
  });
}
