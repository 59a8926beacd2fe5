/** Builds a shim from the sources in `native/` on first use, and keeps it under a digest of them. */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { KclockError } from "../diagnostic.js";
import { cacheDirectory, digest, draftOf, packageRoot, withScratch } from "../files.js";
import { inTurn } from "../turns.js";
import type { OnProgress } from "./backend.js";

export interface Shim {
  /** Its folder in `native/`. */
  readonly name: string;
  readonly includeDirectories: readonly string[];
  /** Files outside its folder that it includes. */
  readonly headers?: readonly string[];
  /** For a shim that stands in for a library: that one's name, and the alias by which it depends on it. */
  readonly replaces?: { readonly name: string; readonly alias: string };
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
  const version = digest(
    process.arch,
    flags.join(),
    JSON.stringify(shim.replaces ?? {}),
    ...[...sources, ...(shim.headers ?? [])].map((file) => fs.readFileSync(file)),
  );
  const library = join(cacheDirectory(`${shim.name}-${version}`), `libkclock_${shim.name}.so`);
  if (fs.existsSync(library)) return library;
  // Another rank of the job may have built it meanwhile.
  await inTurn(library, async () => fs.existsSync(library) || build(shim, sources, library, onProgress));
  return library;
}

async function build(shim: Shim, sources: readonly string[], library: string, onProgress: OnProgress) {
  const draft = draftOf(library);
  onProgress(`Building the ${shim.name} layer (first use only)`);
  try {
    await withScratch(async (scratch) => {
      // As one translation unit, so that the large API headers are parsed once.
      const inputs = [
        ...shim.includeDirectories.flatMap((directory) => ["-I", directory]),
        ...sources.filter((file) => file.endsWith(".cpp")).flatMap((file) => ["-include", file]),
      ];
      await compile(shim, [...inputs, "-o", draft], await linkFlags(shim, scratch));
    });
    fs.renameSync(draft, library);
  } finally {
    onProgress(null);
    fs.rmSync(draft, { force: true });
  }
}

/** A linker takes a dependency's name from the library itself, so it is shown an empty one under the alias. */
async function linkFlags(shim: Shim, scratch: string): Promise<string[]> {
  if (!shim.replaces) return [];
  const { name, alias } = shim.replaces;
  await compile(shim, [`-Wl,-soname,${alias}`, "-o", join(scratch, alias)]);
  const exports = join(packageRoot, "native", shim.name, "exports.map");
  return [
    "-Xlinker",
    `--version-script=${exports}`,
    `-Wl,-soname,${name},-rpath,$ORIGIN,--no-as-needed`,
    `-L${scratch}`,
    `-l:${alias}`,
    "-ldl",
  ];
}

function compile(shim: Shim, options: readonly string[], libraries: readonly string[] = []): Promise<void> {
  const [compiler, ...compilerFlags] = (process.env.CXX?.trim() || "c++").split(/\s+/);
  const args = [...compilerFlags, ...flags, ...options, "-x", "c++", "/dev/null", ...libraries];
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
