/**
 * Where work-items that part at a branch may be apart: up to the first place through which all ways from the
 * branch lead, its post-dominator. OpenCL's control flow is unstructured, so no merge instruction tells that.
 *
 * Edges are places too. The only way out of a loop is taken by all work-items, however often each went round.
 */

import { reversePostorder } from "../../../probes/graph.js";
import type { RawBlock } from "../blocks.js";
import { targetsOf } from "../branches.js";
import type { Id, SpirvModule } from "../module.js";

/** A block's label, or an edge. */
export type Spot = Id | string;

export const edgeOf = (from: Id, to: Id): Spot => `${from} ${to}`;

const end: Spot = "end";

export class Partings {
  private readonly next = new Map<Spot, Spot[]>();
  /** The immediate post-dominator of each spot from which the function can end. */
  private readonly meetings = new Map<Spot, Spot>([[end, end]]);

  constructor(module: SpirvModule, blocks: readonly RawBlock[]) {
    const previous = new Map<Spot, Spot[]>();
    const connect = (from: Spot, to: Spot) => {
      this.next.set(from, [...(this.next.get(from) ?? []), to]);
      previous.set(to, [...(previous.get(to) ?? []), from]);
    };
    for (const { label, terminator } of blocks) {
      const targets = new Set(targetsOf(module, terminator));
      if (targets.size === 0) connect(label, end);
      for (const target of targets) {
        connect(label, edgeOf(label, target));
        connect(edgeOf(label, target), target);
      }
    }
    this.findMeetings(reversePostorder([end], (spot) => previous.get(spot) ?? []));
  }

  /** The spots that only some of the work-items may reach if they disagree at the end of `block`. */
  after(block: Id): Set<Spot> {
    const ways = this.next.get(block) ?? [];
    if (ways.length < 2) return new Set();
    const apart = this.reach(ways, this.meetings.get(block));
    // Work-items that enter an endless loop never come to the meeting, so then there is none.
    return [...apart].every((spot) => this.meetings.has(spot)) ? apart : this.reach(ways);
  }

  private reach(from: readonly Spot[], stop?: Spot): Set<Spot> {
    const reached = new Set(from.filter((spot) => spot !== stop));
    for (const spot of reached)
      for (const next of this.next.get(spot) ?? []) if (next !== stop) reached.add(next);
    return reached;
  }

  /** Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", on the reversed graph. */
  private findMeetings(order: readonly Spot[]): void {
    const { meetings } = this;
    const ranks = new Map(order.map((spot, rank) => [spot, rank]));
    const common = (a: Spot, b: Spot) => {
      while (a !== b) {
        if ((ranks.get(a) ?? 0) > (ranks.get(b) ?? 0)) a = meetings.get(a) ?? end;
        else b = meetings.get(b) ?? end;
      }
      return a;
    };
    for (let isSettled = false; !isSettled; ) {
      isSettled = true;
      for (const spot of order.slice(1)) {
        const meeting = (this.next.get(spot) ?? []).filter((next) => meetings.has(next)).reduce(common);
        isSettled &&= meetings.get(spot) === meeting;
        meetings.set(spot, meeting);
      }
    }
  }
}
