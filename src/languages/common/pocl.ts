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
  return `the kernel has ${what}${where}, and PoCL may miscompile that once it has probes`;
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
