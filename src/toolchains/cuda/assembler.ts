/** What turns PTX into machine code, and what that says about each kernel. */

import type { CallGraph } from "../../languages/ptx/kernels.js";
import type { PtxFunction } from "../../languages/ptx/module.js";
import { readCubin } from "./containers/image.js";
import { type MachineKernel, machineKernelsOf } from "./containers/machine-kernels.js";

/** A cubin with line tables and ptxas's verbose log, or the errors. */
export type Output = { readonly cubin: Uint8Array; readonly log: string } | { readonly errors: string };

/** ptxas, or the one inside the driver. */
export interface Assembler {
  readonly name: string;
  /** It makes the very code that will run. A linker does that only for a kernel that `linksAlike`. */
  readonly isExact: boolean;
  /** `options` are ptxas's. It may leave out the kernels that are not among `only`. */
  assemble(code: Uint8Array, options: readonly string[], only?: readonly string[]): Promise<Output>;
}

export interface Assembled extends MachineKernel {
  /** Unless the log does not say. */
  readonly spillBytes: number | undefined;
  /** ptxas gave up letting its `wgmma` instructions overlap. */
  readonly serialisesMma: boolean;
}

/** A linker gives out registers otherwise where a kernel makes calls, even to divide, and it ignores `setmaxnreg`. */
export function linksAlike(calls: CallGraph, entry: PtxFunction, linked: MachineKernel): boolean {
  const sharesOut = entry.body.some(({ name }) => name.startsWith("setmaxnreg"));
  return !sharesOut && linked.callees.length === 0 && calls.mayRun(entry).length === 1;
}

export function assembledKernelsOf({
  cubin,
  log,
}: Exclude<Output, { errors: string }>): Map<string, Assembled> {
  const serialised = new Set(
    [...log.matchAll(/instructions are serialized.*'([^']+)'/g)].map(([, symbol]) => symbol),
  );
  const elf = readCubin(cubin);
  const spills = spillsIn(log, new Set(elf.sections.map(({ name }) => name)));
  return new Map(
    [...machineKernelsOf(elf)].map(([symbol, kernel]) => {
      // The log leaves out ptxas's own small routines.
      const sum = [symbol, ...kernel.callees].reduce((bytes, name) => bytes + (spills.get(name) ?? 0), 0);
      const spillBytes = spills.has(symbol) || kernel.stackBytes === 0 ? sum : undefined;
      return [symbol, { ...kernel, spillBytes, serialisesMma: serialised.has(symbol) }];
    }),
  );
}

/**
 * By function. An optimised kernel has copies of the functions that it calls, which are listed after it and count as
 * its own. Functions that have sections of their own, as under -G, are listed in no order.
 */
function spillsIn(log: string, sections: ReadonlySet<string>): Map<string, number> {
  const spills = new Map<string, number>();
  const properties = /Function properties for (\S+)\n.*?(\d+) bytes spill stores, (\d+) bytes spill loads/g;
  let owner = "";
  for (const [, name, stores, loads] of log.matchAll(properties)) {
    if (sections.has(`.text.${name}`)) owner = name;
    spills.set(owner, (spills.get(owner) ?? 0) + Number(stores) + Number(loads));
  }
  return spills;
}
