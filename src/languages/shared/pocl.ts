/**
 * The shapes of control flow that PoCL cannot be trusted with, in either of OpenCL's languages.
 *
 * PoCL cuts a kernel at its barriers and its exits, copies what several pieces share, and lets the first work-item
 * choose among a piece's ends for all. Where the flow is odd, one more barrier makes it compute something else,
 * crash, or compile without end. So such a kernel gets no sites.
 *
 * Intel's runtime keeps each work-item's place instead, and has passed `test/e2e/opencl/odd-kernels.test.ts` with
 * sites in all these shapes.
 */

import { describePlace, type Place } from "../../base/diagnostic.js";
import { listAt } from "../../base/lists.js";
import { type FlowBlock, type FlowFunction, reversePostorder } from "../../planner/graph.js";
import { LoopNest } from "../../planner/loops.js";

/** Something in a kernel, or in a function that it calls. */
export interface Oddity {
  readonly what: string;
  readonly place: Place;
}

/** Why no site is timed. */
export function describeOddity({ what, place }: Oddity): string {
  const where = place.line === undefined ? "" : ` at ${describePlace(place)}`;
  return `the kernel has ${what}${where}, and PoCL may miscompile that once probes add barriers`;
}

/**
 * What leads to the probes at the entry and exit of a kernel without sites.
 *
 * - `branches`: one work-item branches to each.
 * - `calls`: every work-item calls them, and finds out in the callee whether it has anything to do. That is for a
 *   kernel that is odd or has barriers of its own, where even a branch can do harm.
 * - `barriers`: as `branches`, and a barrier parts each from the kernel's code. PoCL vectorises a kernel without loops
 *   across its work-items, but not with a call among that code, and it would then take several times as long.
 */
export type Ends = "branches" | "calls" | "barriers";

/** Of so few, the optimiser can make no switch that covers every value. */
const mostPlainTests = 2;

/**
 * For a kernel that is neither odd nor has barriers. `unseenTests` counts those that a function's blocks do not show.
 * A callee may have none, since each call would repeat them.
 */
export function plainEnds<At, Flow extends FlowFunction<At>>(
  kernel: Flow & FlowFunction<At>,
  reached: readonly Flow[],
  unseenTests: (flow: Flow) => number = () => 0,
): Ends {
  const testsIn = (flow: Flow) =>
    flow.blocks.reduce((sum, { successors }) => sum + Math.max(successors.length - 1, 0), unseenTests(flow));
  const isStraight = reached.every((flow) => testsIn(flow) <= (flow === kernel ? mostPlainTests : 0));
  return isStraight && new LoopNest(kernel).loops.size === 0 ? "barriers" : "branches";
}

export function oddCycleIn<At>(flow: FlowFunction<At>): Oddity | undefined {
  const [tangle] = new LoopNest(flow).tangles;
  if (tangle) return { what: "a loop that can be entered in its middle", place: tangle.place };
  const blocks = reversePostorder(flow.blocks.slice(0, 1), ({ successors }) => successors);
  const predecessors = new Map<FlowBlock<At>, FlowBlock<At>[]>();
  for (const block of blocks) for (const next of block.successors) listAt(predecessors, next).push(block);
  const exits = blocks.filter(({ successors }) => successors.length === 0);
  const ending = new Set(reversePostorder(exits, (block) => predecessors.get(block) ?? []));
  const endless = blocks.filter((block) => !ending.has(block));
  const shown = endless.find(({ place }) => place.line !== undefined) ?? endless.at(0);
  return shown && { what: "a loop without end", place: shown.place };
}
