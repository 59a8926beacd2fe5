/** Finds NVIDIA's driver as the dynamic loader would, without loading it or starting a process. */

import * as fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { KclockError } from "../../base/diagnostic.js";

export const driverName = "libcuda.so.1";

/** The name by which the CUDA shim, which has taken the driver's, depends on the driver. */
export const cudaDriverAlias = "libkclock_cuda_driver.so";

/** What the session library asks the shim's `cuGetProcAddress` for, to have its zones obey the profiler's calls. */
export const cudaGateFunction = "kclockGateZones";

export function noDevice(message: string): KclockError {
  const help =
    "see whether nvidia-smi lists a GPU, and check CUDA_VISIBLE_DEVICES; `kclock instrument` needs none";
  return new KclockError({ code: "no-device", message, help });
}

const defaultDirectories = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/** The path under which `name` would be found in `env`. A shim of ours stands for the driver behind it. */
export function findDriver(env: NodeJS.ProcessEnv, name = driverName): string | undefined {
  // An empty entry means the working directory.
  const given = env.LD_LIBRARY_PATH ? env.LD_LIBRARY_PATH.split(/[:;]/) : [];
  const candidates = [
    ...given.map((directory) => resolve(directory, name)),
    ...cachedPaths().filter((path) => basename(path) === name),
    ...defaultDirectories.map((directory) => join(directory, name)),
  ];
  return candidates.find((path) => isLoadable(path) && !fs.existsSync(join(dirname(path), cudaDriverAlias)));
}

/** Every format of the loader's cache keeps its paths as C strings. */
function cachedPaths(): string[] {
  try {
    const cache = fs.readFileSync("/etc/ld.so.cache", "latin1");
    return cache.includes("/libcuda.so") ? cache.split("\0").filter((text) => text.startsWith("/")) : [];
  } catch {
    return [];
  }
}

/** The loader passes over a library for another machine, such as the driver for 32-bit programs. */
function isLoadable(path: string): boolean {
  return fs.existsSync(path) && kindOf(path) === kindOf(process.execPath);
}

/** An ELF file's magic number, class, byte order and machine. */
function kindOf(path: string): string {
  const header = Buffer.alloc(20);
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(path, "r");
    fs.readSync(descriptor, header);
  } catch {
    return path;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
  return header.toString("hex", 0, 6) + header.toString("hex", 18);
}
