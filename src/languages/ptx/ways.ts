/** Where a lane can go in a PTX function, from one spot to the next. */

import type { Block, Blocks, Edge, Spot } from "./blocks.js";

const sides = { before: 1, after: 2 };

/** Equal for equal spots of one function. */
export const keyOf = ({ index, guarded, choice = -1 }: Spot) =>
  (choice + 1) * 2 ** 32 + 3 * index + (guarded ? sides[guarded] : 0);

export class Ways {
  /** By the index of its last statement. */
  private readonly ending: Map<number, Block>;

  constructor({ blocks }: Blocks) {
    this.ending = new Map(blocks.map((block) => [block.end - 1, block]));
  }

  /** The spots to which lanes come after the starts, by their keys. A stop is among them, but not what follows it. */
  after(starts: readonly Spot[], isStop: (spot: Spot) => boolean): Map<number, Spot> {
    const reached = new Map<number, Spot>();
    const waiting = [...starts];
    for (let from = waiting.pop(); from; from = waiting.pop()) {
      for (const spot of this.nextOf(from)) {
        if (reached.has(keyOf(spot))) continue;
        reached.set(keyOf(spot), spot);
        if (!isStop(spot)) waiting.push(spot);
      }
    }
    return reached;
  }

  private nextOf(spot: Spot): Spot[] {
    const { function: source, index, guarded } = spot;
    const gap = (at: number): Spot => ({ function: source, index: at });
    // A jump lands on a label, and so after the gap before it.
    const landing = ({ to }: Edge) => (to ? [gap(to.start + 1)] : []);
    const edges = this.ending.get(index)?.edges ?? [];
    const jumps = edges.filter((edge) => edge.spot.index === index);
    if (jumps.length === 0) {
      if (guarded === "before") return [{ ...spot, guarded: "after" }];
      const mayRun = !guarded && source.body[index].guard;
      return mayRun ? [{ ...spot, guarded: "before" }, gap(index + 1)] : [gap(index + 1)];
    }
    if (guarded) return landing(jumps[spot.choice ?? 0]);
    return edges.flatMap((edge) => (keyOf(edge.spot) === keyOf(spot) ? landing(edge) : edge.spot));
  }
}
