/** A kernel's footprint, from its builds. */

import type { CallGraph } from "../../../languages/ptx/kernels.js";
import { hasDynamicShared } from "../../../languages/ptx/reach.js";
import { type Footprint, forBlocksOf, type Usage } from "../../../planner/footprint.js";
import type { Assembled } from "../assembler.js";
import type { MachineKernel } from "../containers/machine-kernels.js";
import type { Baseline } from "./fitting.js";
import { isSameCode } from "./likeness.js";
import { mostBlocks, residentWarps, sms, statedBlockOf } from "./residency.js";

/** Nothing, if its figures are not certain. */
export function footprintOf(
  { entry, before: shipped, plain }: Baseline,
  probed: Assembled,
  calls: CallGraph,
  device: number,
) {
  const isKnown = device in sms;
  const usageOf = (kernel: MachineKernel, spillBytes: number | undefined): Usage | undefined => {
    if (spillBytes === undefined) return undefined;
    const { registers, registerLimit, sharedBytes, instructions } = kernel;
    // An optimised kernel's figure leaves out the calls that it cannot follow.
    const stackBytes = calls.isUnbounded(entry) ? undefined : kernel.stackBytes;
    const warps = isKnown ? residentWarps(device, registers) : undefined;
    return {
      registers,
      registerLimit,
      spillBytes,
      stackBytes,
      sharedBytes,
      residentWarps: warps,
      instructions,
    };
  };
  const [before, after] = [usageOf(shipped, spillsOf(shipped, plain)), usageOf(probed, probed.spillBytes)];
  if (!before || !after) return undefined;
  const blocks =
    isKnown && !hasDynamicShared(calls, entry) ? mostBlocks(device, probed.sharedBytes) : undefined;
  const footprint: Footprint = { before, after, mostBlocks: blocks };
  return forBlocksOf(statedBlockOf(entry.head.directives)?.warps, footprint);
}

/** Only an assembler's log has them. A stack that is no larger than one without spills has no room for any. */
function spillsOf(shipped: MachineKernel, plain: Assembled): number | undefined {
  if (isSameCode(shipped, plain)) return plain.spillBytes;
  const unspilled = plain.spillBytes === 0 ? plain.stackBytes : 0;
  return shipped.stackBytes === 0 || shipped.stackBytes === unspilled ? 0 : undefined;
}
