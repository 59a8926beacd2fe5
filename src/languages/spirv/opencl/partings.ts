/**
 * Where work-items that part at a branch may be apart. OpenCL's control flow is unstructured, so no merge
 * instruction tells that.
 *
 * Edges are places too. The only way out of a loop is taken by all work-items, however often each went round.
 */

import { Regions } from "../../common/regions.js";
import type { RawBlock } from "../core/blocks.js";
import { targetsOf } from "../core/branches.js";
import type { Id, SpirvModule } from "../core/module.js";

/** A block's label, or an edge. */
export type Spot = Id | string;

export const edgeOf = (from: Id, to: Id): Spot => `${from} ${to}`;

export function partingsOf(module: SpirvModule, blocks: readonly RawBlock[]): Regions<Spot> {
  const next = new Map<Spot, Spot[]>();
  for (const { label, terminator } of blocks) {
    const targets = [...new Set(targetsOf(module, terminator))];
    next.set(
      label,
      targets.map((target) => edgeOf(label, target)),
    );
    for (const target of targets) next.set(edgeOf(label, target), [target]);
  }
  return new Regions([...next.keys()], (spot) => next.get(spot) ?? []);
}
