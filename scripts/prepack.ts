/**
 * Builds the shims that a tarball ships, so that most users need no compiler. One that cannot be built here is
 * left for its user's machine to build. A shim fits a glibc at least as new as this machine's.
 */

import { copyFileSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { KclockError } from "../src/base/diagnostic.js";
import { packageRoot, withScratch } from "../src/base/files.js";
import { libcVersion } from "../src/capture/program/posix.js";
import { buildShim, shippedLibcPath, shippedPathOf } from "../src/capture/shims/build.js";
import { shimNames } from "../src/capture/shims/recipes.js";

// The compiler leaves what it made of sources that are gone. `prepare` runs next, and builds the rest again.
for (const folder of ["dist", "prebuilt"])
  rmSync(join(packageRoot, folder), { recursive: true, force: true });

await withScratch(async (emptyCache) => {
  // The user's own cache may have shims from any compiler.
  process.env.KCLOCK_CACHE_DIR ||= emptyCache;
  for (const name of shimNames) {
    try {
      const [library, shipped] = [await buildShim(name, () => {}), shippedPathOf(name)];
      mkdirSync(dirname(shipped), { recursive: true });
      copyFileSync(library, shipped);
      writeFileSync(shippedLibcPath, libcVersion());
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      process.stderr.write(`Left out of the package: ${error.message}\n`);
    }
  }
});
