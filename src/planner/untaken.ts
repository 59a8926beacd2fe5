/**
 * Lavapipe 22 runs both sides of every branch, masked, so a probe there costs time even where it counts no visit.
 * Nothing on the device can count such passes. Corrected times would still hold them, so such a kernel has none.
 */

import type { Diagnostic } from "../base/diagnostic.js";
import type { Device } from "../clocks/clock.js";
import {
  calleesOf,
  type FlowBlock,
  type FlowFunction,
  reachableFunctions,
  reversePostorder,
} from "./graph.js";
import { type Plan, sitesProbedIn } from "./plan.js";
import { listSites, type Site } from "./sites.js";

/** The sites with a probe on one side of a branch, or in what is called from there. It needs `rejoinsAt`. */
export function sitesInBranches<At>(entries: readonly FlowFunction<At>[], plan: Plan<At>): Site[] {
  if (plan.probes.length === 0) return [];
  const branched = reachableFunctions(entries).flatMap(blocksInBranches);
  const called = reachableFunctions(calleesOf({ name: "", blocks: branched }));
  return sitesProbedIn([...branched, ...called.flatMap(({ blocks }) => blocks)], plan);
}

/** A side ends where its own branch rejoins, or at a `break` or `continue` of a loop around it. */
function blocksInBranches<At>({ blocks }: FlowFunction<At>): FlowBlock<At>[] {
  const branched = new Set<FlowBlock<At>>();
  const bounds = new Set<FlowBlock<At>>();
  const order = reversePostorder(blocks.slice(0, 1), ({ successors }) => successors);
  const headers = loopHeadersIn(order);
  for (const block of order) {
    bounds.add(block);
    if (!block.rejoinsAt) continue;
    bounds.add(block.rejoinsAt);
    // A loop's header leads to the loop alone, or straight to its end.
    if (branched.has(block) || block.successors.length < 2 || headers.has(block)) continue;
    const inside = ({ successors }: FlowBlock<At>) => successors.filter((next) => !bounds.has(next));
    for (const reached of reversePostorder(inside(block), inside)) branched.add(reached);
  }
  return [...branched];
}

function loopHeadersIn<At>(order: readonly FlowBlock<At>[]): Set<FlowBlock<At>> {
  const earlier = new Set<FlowBlock<At>>();
  return new Set(
    order.flatMap((block) => {
      earlier.add(block);
      return block.successors.filter((next) => earlier.has(next));
    }),
  );
}

/** Of a visit's cost. Lavapipe 22 measures 1, and lavapipe 26, which skips the branch, 0.2. */
const leastShare = 0.5;

const untakenCode = "untaken-probes";

export const hasUntakenProbes = (notes: readonly { code: string }[]) =>
  notes.some(({ code }) => code === untakenCode);

export function untakenNotes(sites: readonly Site[], { probeCost }: Device, timeline: boolean): Diagnostic[] {
  const cost = timeline ? probeCost?.timeline : probeCost?.summary;
  if (!cost || sites.length === 0 || cost.untakenTicks < leastShare * cost.together.wholeTicks) return [];
  const percent = Math.round((100 * cost.untakenTicks) / cost.together.wholeTicks);
  return [
    {
      code: untakenCode,
      message:
        `this driver runs the probes of ${listSites(sites)} even when no lane takes their branch, at ${percent}% of a visit's cost; ` +
        "those passes cannot be counted, so the kernel has no net times",
      help: "see `slowdown` for the whole cost, and choose a pattern for --sites that leaves such sites out",
    },
  ];
}
