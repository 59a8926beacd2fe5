/**
 * Finds the exits that must stay bare instructions, so that a producer keeps its registers.
 *
 * After `if (thread != 0) return;` ptxas knows that what is left of the warp is together, and keeps values in uniform
 * registers. It does not if the others leave by way of a probe, and the registers that `setmaxnreg` has left are then
 * too few. So those lanes run their probe, rejoin the warp, and leave by a guarded `ret` as they did before.
 *
 * That holds all of the staying lanes' registers during the probe, so no other exit is made that way.
 */

import type { Spot } from "./blocks.js";
import type { ModuleFlow } from "./flow.js";
import type { PtxFunction } from "./module.js";

export function exitsThatRejoin(flow: ModuleFlow, source: PtxFunction): Spot[] {
  if (!source.text.includes("setmaxnreg")) return [];
  const { exits } = flow.blocksOf(source);
  const { partingBranches } = flow.divergenceOf(source);
  return exits.filter(
    (spot) =>
      spot.guarded && spot.choice === undefined && partingBranches.has(spot.index) && !flow.isRepeated(spot),
  );
}
