/**
 * Puts a shim into the cache on first use: the package's own if that fits this machine, or else one built from
 * `native/`. Programs load only the cache's copy, so the package may be read-only and lie under any path.
 */

import * as fs from "node:fs";
import { join } from "node:path";
import { KclockError } from "../../base/diagnostic.js";
import {
  cacheDirectory,
  digest,
  packageRoot,
  readInput,
  withScratch,
  writeOutput,
} from "../../base/files.js";
import { withHostLock } from "../../base/host-lock.js";
import { runTool } from "../../base/tool.js";
import type { OnProgress } from "../backends/backend.js";
import { libcVersion } from "../program/posix.js";
import { recipes, type ShimName } from "./recipes.js";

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

function filesIn(folder: string): string[] {
  const directory = join(packageRoot, folder);
  return fs
    .readdirSync(directory, { recursive: true, encoding: "utf8" })
    .sort()
    .map((file) => join(directory, file))
    .filter((path) => fs.statSync(path).isFile());
}

const sourcesOf = (name: ShimName) => ["native/channel", `native/${name}`].flatMap(filesIn);

function versionOf(name: ShimName): string {
  const { replaces = {}, headerFolder } = recipes[name];
  const files = [...sourcesOf(name), ...(headerFolder ? filesIn(headerFolder) : [])];
  const texts = files.map((file) => fs.readFileSync(file));
  return digest(process.platform, process.arch, flags.join(), JSON.stringify(replaces), ...texts);
}

/** Where a packed package has the shim of these sources for this architecture, if it has one. */
export function shippedPathOf(name: ShimName): string {
  return join(packageRoot, "prebuilt", `${name}-${process.arch}-${versionOf(name)}.so`);
}

/** It has the `libcVersion` of the machine that built the shipped shims. */
export const shippedLibcPath = join(packageRoot, "prebuilt/libc.txt");

/** Gives the path of the shared library, alone in its directory. */
export async function buildShim(name: ShimName, onProgress: OnProgress): Promise<string> {
  // Hosts that share a cache may differ in their C libraries.
  const version = digest(versionOf(name), libcVersion());
  const library = join(cacheDirectory(`${name}-${version}`), `libkclock_${name}.so`);
  if (fs.existsSync(library)) return library;
  await withHostLock(library, async () => {
    // Another rank of the job may have done it meanwhile.
    if (!fs.existsSync(library)) writeOutput(library, shipped(name) ?? (await built(name, onProgress)));
  });
  return library;
}

/** A shim brings its own C++ library, so it loads under any glibc that is no older than its builder's. */
function shipped(name: ShimName): Buffer | undefined {
  const file = shippedPathOf(name);
  if (!fs.existsSync(file)) return undefined;
  const needed = readInput(shippedLibcPath).toString();
  const fits = needed && libcVersion().localeCompare(needed, "en", { numeric: true }) >= 0;
  return fits ? readInput(file) : undefined;
}

async function built(name: ShimName, onProgress: OnProgress): Promise<Buffer> {
  const { sdkVariable } = recipes[name];
  const sdk = sdkVariable && process.env[sdkVariable];
  // As one translation unit, so that the large API headers are parsed once.
  const inputs = sourcesOf(name).flatMap((file) => (file.endsWith(".cpp") ? ["-include", file] : []));
  if (sdk) inputs.unshift("-I", join(sdk, "include"));
  onProgress(`Building the ${name} layer (first use only)`);
  try {
    return await withScratch(async (scratch) => {
      const output = join(scratch, `libkclock_${name}.so`);
      await compile(name, [...inputs, "-o", output], await linkFlags(name, scratch));
      return readInput(output);
    });
  } finally {
    onProgress(null);
  }
}

/** A linker takes a dependency's name from the library itself, so it is shown an empty one under the alias. */
async function linkFlags(name: ShimName, scratch: string): Promise<string[]> {
  const { replaces } = recipes[name];
  const exports = join(packageRoot, "native", name, "exports.map");
  const exporting = fs.existsSync(exports) ? ["-Xlinker", `--version-script=${exports}`] : [];
  if (!replaces) return [...exporting, "-ldl"];
  await compile(name, [`-Wl,-soname,${replaces.alias}`, "-o", join(scratch, replaces.alias)]);
  return [
    `-Wl,-soname,${replaces.name},-rpath,$ORIGIN,--no-as-needed`,
    `-L${scratch}`,
    `-l:${replaces.alias}`,
    ...exporting,
    "-ldl",
  ];
}

async function compile(
  name: ShimName,
  options: readonly string[],
  libraries: readonly string[] = [],
): Promise<void> {
  const [compiler, ...compilerFlags] = (process.env.CXX?.trim() || "c++").split(/\s+/);
  const args = [...compilerFlags, ...flags, ...options, "-x", "c++", "/dev/null", ...libraries];
  const { succeeded, messages, error } = await runTool(compiler, args);
  if (succeeded) return;
  const isMissing = (error as NodeJS.ErrnoException | undefined)?.code === "ENOENT";
  const cause = isMissing ? `there is no compiler named ${compiler}` : causeIn(messages, compiler);
  const output = messages.split("\n").slice(0, 12).join("\n");
  const message = `cannot build the ${name} layer: ${cause}`;
  throw new KclockError({ code: "shim-build", message, output, help: recipes[name].help });
}

/** Knows GCC's words and Clang's for a missing header. */
function causeIn(errors: string, compiler: string): string {
  const header = /fatal error: '?([\w/.]+)(?:: No such file|' file not found)/.exec(errors)?.[1];
  return header ? `${compiler} cannot find ${header}` : `${compiler} failed`;
}
