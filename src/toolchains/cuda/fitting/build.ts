/** What is known of how a module was built, and what is made of it. */

import type { InstrumentedPtx } from "../../../languages/ptx/instrument.js";
import type { PtxFunction, PtxModule } from "../../../languages/ptx/module.js";
import { readPtx } from "../../../languages/ptx/read.js";
import { cappedHead, writeFunction, writePtx } from "../../../languages/ptx/write.js";
import { architectureOf } from "../containers/cubin.js";
import { type EmbeddedPtx, readCubin } from "../containers/image.js";
import { canDecode } from "../containers/machine-code.js";
import { machineKernelsOf } from "../containers/machine-kernels.js";
import { otherCode } from "./reproduce.js";

export interface Build extends Pick<EmbeddedPtx, "shipped" | "lacksOptions"> {
  /** 90 for sm_90. By default, the PTX's own target. */
  readonly device?: number | undefined;
  readonly ptxasOptions: readonly string[];
  /** The result is to run in the original's place, so kernels that get no probes must stay as they were too. */
  readonly isReplacement?: boolean;
  /** By symbol. */
  readonly registerCaps?: ReadonlyMap<string, number>;
}

export interface Fitted extends InstrumentedPtx {
  /** For ptxas. */
  readonly options: readonly string[];
  /** Of a replacement, as it was checked. */
  readonly cubin?: Uint8Array | undefined;
}

/** Throws if the program could ask for a kernel that a replacement would lack. */
export function shippedKernelsOf({ bySymbol }: PtxModule, { shipped, isReplacement }: Build) {
  const cubin = shipped && readCubin(shipped);
  if (!cubin || !canDecode(architectureOf(cubin).number)) return undefined;
  const kernels = machineKernelsOf(cubin);
  if (isReplacement && [...kernels.keys()].some((symbol) => !bySymbol.has(symbol)))
    throw otherCode("the PTX has fewer kernels");
  return kernels;
}

export function withRegisterCaps(module: PtxModule, caps: ReadonlyMap<string, number>): PtxModule {
  if (caps.size === 0) return module;
  const capped = (source: PtxFunction) =>
    writeFunction(source, { head: cappedHead(source.head, caps.get(source.symbol)) });
  return readPtx(writePtx(module, (piece) => ("body" in piece ? capped(piece) : undefined)));
}
