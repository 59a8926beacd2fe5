/**
 * The directory in which a program finds the shim under the driver's names.
 *
 * Programs choose among a function's versions by asking the loader which symbols exist. So each driver gets its own
 * copy of the shim, without the symbols that this driver lacks. The shim cannot decide that as it runs: a function
 * that resolves to null is still found, with no error for `dlerror` to give.
 */

import * as fs from "node:fs";
import { join } from "node:path";
import { accessing, cacheDirectory, digest, draftOf, readInput } from "../../../base/files.js";
import { makePrivateDirectory } from "../../../base/private-directories.js";
import { runCudaJob } from "../../../launchers/cuda/client.js";
import { cudaDriverAlias, driverName, findDriver } from "../../../launchers/cuda/driver.js";
import { Bytes } from "../../../toolchains/cuda/containers/bytes.js";
import { Elf } from "../../../toolchains/cuda/containers/elf.js";
import type { Environment } from "../backend.js";

/** What linkers look for, and a few programs load. */
const unversionedName = "libcuda.so";

/** Byte offsets in an `Elf64_Sym`. From `section` on, an undefined symbol is all zeros. */
const SymbolEntry = { name: 0, info: 4, section: 6, bytes: 24 } as const;
const weakFunction = 0x22;

/** The directory appears whole, since another recording may be looking for it. */
export async function disguise(shim: string, driver: string, environment: Environment): Promise<string> {
  const unversioned = findDriver(environment, unversionedName);
  const isAlias = unversioned && fs.realpathSync(unversioned) === fs.realpathSync(driver);
  const { size, mtimeMs } = fs.statSync(driver);
  const key = digest(JSON.stringify([shim, driver, size, mtimeMs, isAlias]));
  const directory = join(cacheDirectory("cuda-drivers"), key);
  if (fs.existsSync(directory)) return directory;

  const library = readInput(shim);
  const exported = exportsOf(library);
  const env = { ...process.env, LD_LIBRARY_PATH: environment.LD_LIBRARY_PATH };
  const offered = await runCudaJob("findSymbols", { driver, symbols: [...exported.keys()] }, { env });
  for (const [symbol, entry] of exported) if (!offered.includes(symbol)) undefine(entry);

  const draft = draftOf(directory);
  accessing(directory, "link the CUDA shim to the driver", () => {
    try {
      makePrivateDirectory(draft);
      fs.writeFileSync(join(draft, driverName), library);
      fs.symlinkSync(driver, join(draft, cudaDriverAlias));
      if (isAlias) fs.symlinkSync(driverName, join(draft, unversionedName));
      fs.renameSync(draft, directory);
    } catch (error) {
      fs.rmSync(draft, { recursive: true, force: true });
      if (!fs.existsSync(directory)) throw error;
    }
  });
  return directory;
}

/** Each with its entry in the table of dynamic symbols, as a view of `library`. */
function exportsOf(library: Buffer): Map<string, Buffer> {
  const elf = new Elf(new Bytes(library, "shim"));
  const [table, names] = [elf.section(".dynsym"), elf.section(".dynstr")];
  const exported = new Map<string, Buffer>();
  for (let at = 0; table && names && at < table.length; at += SymbolEntry.bytes) {
    const entry = table.part(at, SymbolEntry.bytes);
    const name = names.stringAt(entry.u32(SymbolEntry.name)).toString();
    if (entry.u16(SymbolEntry.section) !== 0) exported.set(name, entry.all);
  }
  return exported;
}

/** Loaders and linkers pass over a weak reference. The shim's own calls were bound when it was linked. */
function undefine(entry: Buffer): void {
  entry[SymbolEntry.info] = weakFunction;
  entry.fill(0, SymbolEntry.section);
}
