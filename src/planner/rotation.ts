/**
 * The zones in loops that an optimiser has rotated.
 *
 * `for (;;) { KC_BEGIN; if (done) break; work; KC_END; }` may become `KC_BEGIN; while (!done) { work; KC_END;
 * KC_BEGIN; }`. The zone then no longer begins inside the loop, and so would stay open after the `break`. It is over
 * where no `KC_END` can follow any more.
 */

import { listAt } from "../base/lists.js";
import { type FlowBlock, type Marker, reversePostorder } from "./graph.js";
import type { LoopNest } from "./loops.js";
import { originalOf } from "./partners.js";

interface Placed<At> {
  readonly marker: Marker<At>;
  readonly block: FlowBlock<At>;
}

export class RotatedZones<At> {
  /** For each such zone, the blocks from which one of its ends can be reached. */
  private readonly beforeEnds = new Map<string | undefined, ReadonlySet<FlowBlock<At>>>();

  /** `order` is the function's blocks in reverse postorder. */
  constructor(order: readonly FlowBlock<At>[], nest: LoopNest<At> | undefined) {
    const byName = new Map<string, Placed<At>[]>();
    for (const block of order)
      for (const marker of block.steps)
        if ((marker.kind === "begin" || marker.kind === "end") && !marker.isScoped)
          listAt(byName, marker.name).push({ marker, block });
    const rotated = [...byName].filter(([, markers]) => nest && isRotated(markers, nest));
    if (rotated.length === 0) return;

    const sources = new Map<FlowBlock<At>, FlowBlock<At>[]>();
    for (const block of order) for (const next of block.destinations) listAt(sources, next).push(block);
    for (const [name, markers] of rotated) {
      const ends = markers.filter(({ marker }) => marker.kind === "end").map(({ block }) => block);
      this.beforeEnds.set(name, new Set(reversePostorder(ends, (block) => sources.get(block) ?? [])));
    }
  }

  isOverAt(zone: string | undefined, block: FlowBlock<At>): boolean {
    return this.beforeEnds.get(zone)?.has(block) === false;
  }
}

/** Whether a loop ends the zone first, and then has a copy of a begin that is also outside it. */
function isRotated<At>(markers: readonly Placed<At>[], nest: LoopNest<At>): boolean {
  return [...nest.loops.values()].some((loop) => {
    const inside = markers.filter(({ block }) => nest.contains(loop, block));
    if (inside[0]?.marker.kind !== "end") return false;
    const begins = new Set(inside.filter(({ marker }) => marker.kind === "begin").map(originalAt));
    return markers.some((placed) => !nest.contains(loop, placed.block) && begins.has(originalAt(placed)));
  });
}

const originalAt = <At>({ marker }: Placed<At>) => originalOf(marker);
