/**
 * With no assembler, or for machine code that kclock cannot read, only the PTX shows what is safe. No probe may come
 * between a product and its sum, and a replacement may leave nothing open that the shipped code has decided.
 */

import { type Diagnostic, KclockError } from "../../../base/diagnostic.js";
import {
  instrumentPtx,
  type KernelSettings,
  mapKernels,
  type PtxSettings,
  wantsSites,
} from "../../../languages/ptx/instrument.js";
import { CallGraph, entriesOf } from "../../../languages/ptx/kernels.js";
import type { PtxModule } from "../../../languages/ptx/module.js";
import { fusableIn, unfused } from "../../../languages/ptx/rounding.js";
import { type Build, type Fitted, shippedKernelsOf, withRegisterCaps } from "./build.js";
import { fusesNothing } from "./likeness.js";
import { roundedAs } from "./reproduce.js";
import { cappedNote } from "./residency.js";

const noPtxas: Diagnostic = {
  code: "no-ptxas",
  message: "without ptxas, kclock cannot tell whether its probes spill or take too many registers",
  help: "put the CUDA toolkit's ptxas on PATH",
};

const noSites: Diagnostic = {
  code: "lighter-probes",
  message:
    "only its entry and exits are timed, since a probe between a product and its sum could change their rounding",
  help: "with the CUDA toolkit's ptxas on PATH, kclock finds the sites that are safe",
};

export function fitUnseen(given: PtxModule, settings: PtxSettings, build: Build): Fitted {
  const shipped = shippedKernelsOf(given, build);
  const isUnfused = shipped !== undefined && [...shipped.values()].every(fusesNothing);
  const rounded = isUnfused ? unfused(given) : roundedAs(build.ptxasOptions, given);
  const module = withRegisterCaps(rounded, build.registerCaps ?? new Map());
  const calls = new CallGraph(module);
  const fusables = new Map(entriesOf(module).map((entry) => [entry.symbol, fusableIn(calls, entry)]));
  const isOpen = build.lacksOptions || [...fusables.values()].some((fusable) => fusable !== "none");
  if (build.isReplacement && build.shipped && isOpen) {
    throw new KclockError({
      code: "no-ptxas",
      message: "nothing here can show that its PTX computes as its machine code does",
      help: "put the ptxas of the toolkit that compiled it on PATH, or record with CUDA_FORCE_PTX_JIT=1",
    });
  }
  const apart = entriesOf(module).filter(
    (entry) => fusables.get(entry.symbol) === "apart" && wantsSites(calls, entry, settings.choice),
  );
  const settingsByKernel = new Map(
    apart.map(({ symbol }): [string, KernelSettings] => [symbol, { isBare: true }]),
  );
  const instrumented = mapKernels(instrumentPtx(module, settings, settingsByKernel), (probed, symbol) => {
    const cap = build.registerCaps?.get(symbol);
    const more = [
      ...(cap ? [cappedNote(cap)] : []),
      ...(settingsByKernel.has(symbol) ? [noSites] : []),
      noPtxas,
    ];
    return { ...probed, notes: [...probed.notes, ...more] };
  });
  return { ...instrumented, options: build.ptxasOptions };
}
