/** Instruments PTX with an eye on what ptxas makes of it. */

import { type Diagnostic, KclockError } from "../../diagnostic.js";
import {
  type InstrumentedPtx,
  instrumentPtx,
  type ProbedKernel,
  type PtxSettings,
} from "../ptx/instrument.js";
import { CallGraph, entriesOf } from "../ptx/kernels.js";
import type { PtxFunction, PtxModule } from "../ptx/module.js";
import { writePtx } from "../ptx/write.js";
import { Fitting, type Need } from "./fitting.js";
import { type Assembled, Assembler } from "./ptxas.js";
import { findTool } from "./toolkit.js";

export interface Build {
  /** 90 for sm_90. By default, the PTX's own target. */
  readonly device?: number | undefined;
  readonly ptxasOptions: readonly string[];
}

const noPtxas: Diagnostic = {
  code: "no-ptxas",
  message: "without ptxas, kclock cannot tell whether its probes spill or take too many registers",
  help: "put the CUDA toolkit's ptxas on PATH",
};

/** Each kernel gets the richest probes that add no spills, and its footprint. Throws if ptxas refuses the module. */
export async function fitProbes(
  module: PtxModule,
  settings: PtxSettings,
  build: Build,
): Promise<InstrumentedPtx> {
  let instrumented = instrumentPtx(module, settings);
  const ptxas = findTool("ptxas");
  if (!ptxas) return mapKernels(instrumented, (probed) => ({ ...probed, notes: [...probed.notes, noPtxas] }));
  const symbols = [...probedOf(instrumented).keys()];
  if (symbols.length === 0) return instrumented;

  const assembler = new Assembler(ptxas, module.target, build.device, build.ptxasOptions);
  const plain = await assembler.assemble(writePtx(module), symbols);
  if ("errors" in plain) throw refusedModule(plain.errors);
  const fittings = new Map<string, Fitting>();
  const [calls, hasPicked] = [new CallGraph(module), settings.choice?.pattern !== undefined];
  for (const entry of entriesOf(module).filter(({ symbol }) => symbols.includes(symbol))) {
    const before = plain.kernels.get(entry.symbol);
    if (before) fittings.set(entry.symbol, new Fitting(before, needOf(calls, entry), hasPicked));
  }

  for (let open = [...fittings]; open.length > 0; open = open.filter(([, { isSettled }]) => !isSettled)) {
    const probed = probedOf(instrumented);
    const results = await assembleEach(
      assembler,
      instrumented.code,
      open.map(([symbol]) => symbol),
    );
    for (const [symbol, fitting] of open) {
      const [kernel, result] = [probed.get(symbol), results.get(symbol)];
      if (kernel && result) fitting.learn(kernel, result);
    }
    const restraints = new Map([...fittings].map(([symbol, { restraint }]) => [symbol, restraint]));
    const isChanged = open.some(([, { restraint }]) => Object.keys(restraint).length > 0);
    if (isChanged) instrumented = instrumentPtx(module, settings, restraints);
  }
  return mapKernels(instrumented, (probed, symbol) => fittings.get(symbol)?.describe(probed) ?? probed);
}

/** Cooperative groups find the grid's barrier through these two registers. */
function needOf(calls: CallGraph, entry: PtxFunction): Need {
  if (calls.reach(entry).some(({ text }) => /%envreg[12]\b/.test(text))) return "grid";
  return /\.(maxntid|reqntid)\b/.test(entry.head.directives) ? "bounded" : "block";
}

/** An error is held against the kernels that it names, or else against all. The others have no result yet. */
async function assembleEach(assembler: Assembler, code: Uint8Array, symbols: readonly string[]) {
  const assembly = await assembler.assemble(code, symbols);
  const results = new Map<string, Assembled | string>();
  if ("kernels" in assembly) {
    for (const symbol of symbols)
      results.set(symbol, assembly.kernels.get(symbol) ?? "it is not in the cubin");
    return results;
  }
  const errors = assembly.errors.split("\n");
  for (const symbol of symbols) {
    const own = errors.find((error) => error.includes(`'${symbol}'`));
    if (own) results.set(symbol, own);
  }
  return results.size > 0 ? results : new Map(symbols.map((symbol) => [symbol, errors[0]]));
}

function refusedModule(errors: string): KclockError {
  const isNewer = /Unsupported \.version|not defined for option 'gpu-name'/.test(errors);
  return new KclockError({
    code: isNewer ? "unsupported-ptx" : "bad-ptx",
    message: `the installed ptxas ${isNewer ? "is older than" : "refuses"} the PTX: ${errors.split("\n")[0]}`,
    help: /non-ASCII/.test(errors)
      ? "remove that character, even from a comment"
      : "put the ptxas of the toolkit that compiled it first on PATH",
  });
}

function probedOf({ kernels }: InstrumentedPtx): Map<string, ProbedKernel> {
  return new Map(
    [...kernels].flatMap(([symbol, kernel]) => ("refusal" in kernel ? [] : [[symbol, kernel] as const])),
  );
}

function mapKernels(
  instrumented: InstrumentedPtx,
  change: (probed: ProbedKernel, symbol: string) => ProbedKernel,
): InstrumentedPtx {
  const kernels = new Map(instrumented.kernels);
  for (const [symbol, probed] of probedOf(instrumented)) kernels.set(symbol, change(probed, symbol));
  return { ...instrumented, kernels };
}
