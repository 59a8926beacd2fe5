/** Builds a shim from the sources in `native/` on first use, and keeps it under a digest of them. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { KclockError } from "../diagnostic.js";
import { cacheDirectory, digest, draftOf, packageRoot } from "../files.js";
import type { OnProgress } from "./backend.js";

export interface Shim {
  /** Its folder in `native/`. */
  readonly name: string;
  readonly includeDirectories: readonly string[];
  /** What to install if it does not compile. */
  readonly help: string;
}

/**
 * A shim lives in other people's processes. It brings its own C++ library and exports none of it, so it can
 * neither use nor displace theirs; and it is never unloaded, as it has a thread and an exit handler.
 */
const flags = [
  ...[
    "-std=c++17",
    "-O1",
    "-shared",
    "-fPIC",
    "-pthread",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
  ],
  ...["-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL", "-Wl,-Bsymbolic", "-Wl,-z,nodelete"],
];

/** Gives the path of the shared library, alone in its directory. */
export async function buildShim(shim: Shim, onProgress: OnProgress): Promise<string> {
  const sources = ["channel", shim.name].flatMap((folder) => {
    const directory = join(packageRoot, "native", folder);
    return fs
      .readdirSync(directory)
      .sort()
      .map((name) => join(directory, name));
  });
  const version = digest(process.arch, flags.join(), ...sources.map((file) => fs.readFileSync(file)));
  const library = join(cacheDirectory(`${shim.name}-${version}`), `libkclock_${shim.name}.so`);
  if (fs.existsSync(library)) return library;

  const draft = draftOf(library);
  onProgress(`Building the ${shim.name} layer (first use only)`);
  try {
    await compile(
      shim,
      sources.filter((file) => file.endsWith(".cpp")),
      draft,
    );
    fs.renameSync(draft, library);
  } finally {
    onProgress(null);
    fs.rmSync(draft, { force: true });
  }
  return library;
}

/** As one translation unit, so that the large API headers are parsed once. */
function compile(shim: Shim, sources: readonly string[], output: string): Promise<void> {
  const [compiler, ...compilerFlags] = (process.env.CXX?.trim() || "c++").split(/\s+/);
  const inputs = [
    ...shim.includeDirectories.flatMap((directory) => ["-I", directory]),
    ...sources.flatMap((file) => ["-include", file]),
  ];
  const args = [...compilerFlags, ...flags, ...inputs, "-x", "c++", "/dev/null", "-o", output];
  return new Promise((resolve, reject) => {
    execFile(compiler, args, (error, _stdout, stderr) => {
      if (!error) return resolve();
      const cause = error.code === "ENOENT" ? `there is no compiler named ${compiler}` : `${compiler} failed`;
      const output = stderr.split("\n").slice(0, 12).join("\n");
      const message = `cannot build the ${shim.name} layer: ${cause}`;
      reject(new KclockError({ code: "shim-build", message, output, help: shim.help }));
    });
  });
}
