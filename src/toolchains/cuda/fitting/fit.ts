/** Instruments PTX with an eye on what an assembler makes of it, so that it computes and launches as it did. */

import { KclockError } from "../../../base/diagnostic.js";
import {
  type InstrumentedPtx,
  instrumentPtx,
  mapKernels,
  type PtxSettings,
  probedOf,
} from "../../../languages/ptx/instrument.js";
import { CallGraph, entriesOf, nameOf } from "../../../languages/ptx/kernels.js";
import type { PtxFunction, PtxModule } from "../../../languages/ptx/module.js";
import { fusableIn } from "../../../languages/ptx/rounding.js";
import { oldestArchitecture, parseArchitecture } from "../architecture.js";
import { type Assembled, type Assembler, assembledKernelsOf, linksAlike, type Output } from "../assembler.js";
import { architectureOf } from "../containers/cubin.js";
import { readCubin } from "../containers/image.js";
import { canDecode } from "../containers/machine-code.js";
import { Ptxas } from "../ptxas.js";
import { findTools } from "../toolkit.js";
import { type Build, type Fitted, shippedKernelsOf, withRegisterCaps } from "./build.js";
import { fitUnseen } from "./fit-unseen.js";
import { type Baseline, Fitting, faultOf } from "./fitting.js";
import { footprintOf } from "./footprint.js";
import { otherCode, reproduce } from "./reproduce.js";
import { blockSizesOf, cappedNote, registerCapOf } from "./residency.js";

/** The installed ptxas, set to make code for the same architecture as the shipped code or the device. */
export function ptxasFor(module: PtxModule, build: Build, paths = findTools("ptxas")): Ptxas | undefined {
  const number = build.shipped ? architectureOf(readCubin(build.shipped)).number : deviceOf(module, build);
  return paths.length > 0 && canDecode(number) ? new Ptxas(paths, module.target, number) : undefined;
}

const deviceOf = ({ target }: PtxModule, { device }: Build) =>
  device ?? Math.max(parseArchitecture(target).number, oldestArchitecture);

/**
 * Each kernel gets the richest probes that do it no harm, and its footprint. Throws if the assembler refuses the
 * module, or if the result would compute otherwise than the shipped code.
 */
export async function fitProbes(
  given: PtxModule,
  settings: PtxSettings,
  build: Build,
  assembler: Assembler | null = ptxasFor(given, build) ?? null,
): Promise<Fitted> {
  if (!assembler) return fitUnseen(given, settings, build);
  const first = instrumentPtx(given, settings);
  if (first.places === 0) return { ...first, options: build.ptxasOptions };

  const [calls, device, wanted] = [new CallGraph(given), deviceOf(given, build), probedOf(first)];
  const entries = entriesOf(given).filter(({ symbol }) => build.isReplacement || wanted.has(symbol));
  const symbols = entries.map(({ symbol }) => symbol);
  const fusable = new Set(
    entries.flatMap((entry) => (fusableIn(calls, entry) === "none" ? [] : entry.symbol)),
  );
  const shipped = shippedKernelsOf(given, build);
  const original = { module: given, options: build.ptxasOptions, symbols, fusable, shipped };
  const { module: rounded, options, kernels: plains } = await reproduce(original, assembler);

  const baselineOf = (entry: PtxFunction): Baseline => {
    const { symbol } = entry;
    const plain = plains.get(symbol);
    if (!plain) throw otherCode(`${assembler.name} makes other kernels`);
    const isExact = assembler.isExact || linksAlike(calls, entry, plain);
    const known = shipped?.get(symbol) ?? (isExact ? plain : undefined);
    const sizes = blockSizesOf(calls, entry, Boolean(wanted.get(symbol)?.nodes.length));
    // Where the registers are not known, the shim asks the driver, and comes back with a cap.
    const registerCap = Math.min(
      known ? registerCapOf(device, known, sizes) : Infinity,
      build.registerCaps?.get(symbol) ?? Infinity,
    );
    const before = known && isExact ? known : plain;
    return { entry, before, plain, isExact, isFusable: fusable.has(symbol), registerCap };
  };
  const baselines = new Map(entries.map((entry) => [entry.symbol, baselineOf(entry)]));
  // Another version of ptxas may need more registers than the shipped code has, even without probes.
  const caps = new Map(build.registerCaps);
  for (const [symbol, { plain, registerCap }] of baselines)
    if (plain.registers > registerCap) caps.set(symbol, registerCap);

  const hasPicked = settings.choice?.pattern !== undefined;
  const fittings = new Map(
    [...baselines].flatMap(([symbol, baseline]) =>
      wanted.has(symbol) ? [[symbol, new Fitting(baseline, hasPicked)] as const] : [],
    ),
  );
  const module = withRegisterCaps(rounded, caps);
  const assemble = remembering((code, only) => assembler.assemble(code, options, only));
  const instrumented = await settle(module, settings, fittings, (code, open) =>
    assemble(code, open.length === entriesOf(module).length ? [] : open),
  );
  const isLoaded = build.isReplacement && instrumented.places > 0;
  const cubin = isLoaded ? checked(await assemble(instrumented.code, []), baselines) : undefined;

  const described = mapKernels(instrumented, (probed, symbol) => {
    const fitting = fittings.get(symbol);
    if (!fitting?.result) return probed;
    const cap = fitting.kernelSettings.maxRegisters ? undefined : caps.get(symbol);
    const notes = [...fitting.notes, ...(cap ? [cappedNote(cap)] : [])];
    const isExact = assembler.isExact || linksAlike(calls, fitting.baseline.entry, fitting.result);
    const footprint =
      isExact && fitting.baseline.isExact
        ? footprintOf(fitting.baseline, fitting.result, calls, device)
        : undefined;
    return { ...probed, notes, footprint };
  });
  return { ...described, options, cubin };
}

type Assemble = (code: Uint8Array, only: readonly string[]) => Promise<Output>;

/** Mostly the first probes do no harm, and what was assembled for them is the final cubin. */
function remembering(assemble: Assemble): Assemble {
  let last: { code: Uint8Array; output: Output } | undefined;
  return async (code, only) => {
    if (last && Buffer.compare(last.code, code) === 0) return last.output;
    const output = await assemble(code, only);
    last = only.length === 0 ? { code, output } : undefined;
    return output;
  };
}

/** Assembles the kernels that are still open, until each has its probes. */
async function settle(
  module: PtxModule,
  settings: PtxSettings,
  fittings: ReadonlyMap<string, Fitting>,
  assemble: Assemble,
): Promise<InstrumentedPtx> {
  let instrumented = instrumentPtx(module, settings);
  for (;;) {
    const probed = probedOf(instrumented);
    const open = [...fittings].filter(([symbol, { isSettled }]) => !isSettled && probed.has(symbol));
    if (open.length === 0) return instrumented;
    const symbols = open.map(([symbol]) => symbol);
    const results = resultsOf(await assemble(instrumented.code, symbols), symbols);
    for (const [symbol, fitting] of open) {
      const [kernel, result] = [probed.get(symbol), results.get(symbol)];
      if (kernel && result) fitting.learn(kernel, result);
    }
    const settingsByKernel = new Map(
      [...fittings].map(([symbol, { kernelSettings }]) => [symbol, kernelSettings]),
    );
    const isChanged = open.some(([, { kernelSettings }]) => Object.keys(kernelSettings).length > 0);
    if (isChanged) instrumented = instrumentPtx(module, settings, settingsByKernel);
  }
}

/** An error is held against the kernels that it names, or else against all. The others have no result yet. */
function resultsOf(output: Output, symbols: readonly string[]): Map<string, Assembled | string> {
  if ("cubin" in output) {
    const kernels = assembledKernelsOf(output);
    return new Map(symbols.map((symbol) => [symbol, kernels.get(symbol) ?? "it is not in the cubin"]));
  }
  const errors = output.errors.split("\n");
  const named = symbols.flatMap((symbol) => {
    const own = errors.find((error) => error.includes(`'${symbol}'`));
    return own ? [[symbol, own] as const] : [];
  });
  return new Map(named.length > 0 ? named : symbols.map((symbol) => [symbol, errors[0]]));
}

/** The cubin, if each of its kernels may run in the original's place. */
function checked(output: Output, baselines: ReadonlyMap<string, Baseline>): Uint8Array | undefined {
  for (const [symbol, result] of resultsOf(output, [...baselines.keys()])) {
    const baseline = baselines.get(symbol);
    const fault =
      typeof result === "string" ? `be refused (${result})` : baseline && faultOf(result, baseline);
    if (!fault) continue;
    const message = `for ${nameOf(symbol)}, the probes in its module would ${fault}`;
    throw new KclockError({ code: "other-code", message });
  }
  return "cubin" in output ? output.cubin : undefined;
}
