/** Recordings in which kclock's shims, and the program, are built with a sanitizer. */

import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { expect } from "vitest";
import { cacheDirectory } from "../../../src/base/files.ts";
import { kclock, scratch, scratchFile, succeed } from "../tools.ts";

const compiler = process.env.CXX?.trim() || "c++";
/** Real drivers leak by the megabyte. A test on a stand-in can turn the search on. */
const defaults = { ASAN_OPTIONS: "detect_leaks=0", UBSAN_OPTIONS: "print_stacktrace=1" };
const firstLineOfReport = /^.*(?:(?:ERROR|WARNING|FATAL): \w+Sanitizer|runtime error:)/m;

export class Sanitizer {
  private readonly builds = new Map<string, Record<string, string>>();

  constructor(
    readonly name: string,
    readonly flags: readonly string[],
    /** How its symbols begin. */
    private readonly prefix: string,
    private readonly runtime: string,
  ) {}

  /** Builds a program with it, which is what loads its runtime first. Each call builds anew. */
  build(source: string, ...flags: string[]): string {
    const output = scratchFile(basename(source, ".cpp"));
    succeed(["c++", "-std=c++17", "-pthread", ...this.flags, source, ...flags, "-o", output]);
    return output;
  }

  /** In place of that, for a program whose own code need not be checked, and a shim that is not preloaded. */
  preloaded(command) {
    const library = succeed(["c++", `-print-file-name=${this.runtime}`]).stdout.trim();
    return ["env", `LD_PRELOAD=${library}`, ...command];
  }

  /**
   * `kclock record`, with the shim of that folder of `native/` sanitized. `reports` is what the sanitizer said,
   * or empty. Calibrations are shared with the other tests.
   */
  record(shim: string, command, { env = {}, options = [] } = {}) {
    const trace = scratchFile("trace.kct");
    if (!this.builds.has(shim)) this.builds.set(shim, this.buildEnvironment(shim, env));
    const build = this.builds.get(shim);
    const result = kclock(["record", "-o", trace, ...options, "--", ...command], {
      env: { ...defaults, ...env, ...build },
      timeout: 600_000,
    });
    const cache = build.KCLOCK_CACHE_DIR;
    // A shim without the sanitizer would pass every test.
    const folder = readdirSync(cache).find((entry) => isBuildOf(shim, entry));
    expect(folder, result.stderr).toBeDefined();
    expect(readFileSync(join(cache, folder, `libkclock_${shim}.so`)).includes(this.prefix)).toBe(true);
    const start = result.stderr.search(firstLineOfReport);
    return { ...result, trace, reports: start < 0 ? "" : result.stderr.slice(start) };
  }

  /** The cache of the other tests, by links, but for that shim: so it alone is built again. */
  private buildEnvironment(shim: string, env) {
    const [shared, cache] = [process.env.KCLOCK_CACHE_DIR, scratch()];
    cacheDirectory("clocks");
    kclock(["record", "--", "true"], { env });
    for (const entry of readdirSync(shared).filter((name) => !isBuildOf(shim, name)))
      symlinkSync(join(shared, entry), join(cache, entry));
    // The last level counts, and without optimisation the build takes less than half the time.
    const script = scratchFile("compile", `exec ${compiler} ${this.flags.join(" ")} "$@" -O0\n`);
    return { KCLOCK_CACHE_DIR: cache, CXX: `sh ${script}` };
  }
}

const isBuildOf = (shim: string, entry: string) => new RegExp(`^${shim}-[0-9a-f]+$`).test(entry);

export const addressSanitizer = new Sanitizer(
  "AddressSanitizer",
  ["-g1", "-fsanitize=address,undefined", "-fno-omit-frame-pointer"],
  "__asan_",
  "libasan.so",
);
export const threadSanitizer = new Sanitizer(
  "ThreadSanitizer",
  ["-g1", "-fsanitize=thread"],
  "__tsan_",
  "libtsan.so",
);
export const sanitizers = [addressSanitizer, threadSanitizer];
