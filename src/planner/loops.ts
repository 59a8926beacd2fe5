/**
 * The loops of one function, and how they nest.
 *
 * A natural loop has only the blocks from which its header is reached again, so the work before a `break` or a
 * `return` is outside it. Where the language says at which block a loop's lanes rejoin, the loop reaches up to
 * there. That is what its source shows, and one probe after the loop then serves every `break`.
 */

import type { Place } from "../base/diagnostic.js";
import { enforce, limits } from "../base/limits.js";
import { edgeTo, type FlowBlock, type FlowFunction, type Point, reversePostorder } from "./graph.js";

export class Loop<At> {
  readonly kind = "loop";
  /** Where it is left, other than by returning from inside. */
  readonly exits: Point<At>[] = [];
  /** That of the test which ends it. An optimiser may fill the header of a `do` loop with other lines. */
  readonly place: Place;
  readonly depth: number;

  constructor(
    readonly header: FlowBlock<At>,
    readonly parent: Loop<At> | undefined,
    /** The block from which all the lanes of a visit come to the header at once, if there is one. */
    readonly entrance: FlowBlock<At> | undefined,
    latches: readonly FlowBlock<At>[],
  ) {
    const isTest = ({ successors, place }: FlowBlock<At>) =>
      successors.length > 1 && place.line !== undefined;
    this.depth = (parent?.depth ?? 0) + 1;
    enforce(limits.nesting, this.depth, header.place);
    this.place = ([header, ...latches].find(isTest) ?? header).place;
  }
}

export class LoopNest<At> {
  /** By header. */
  readonly loops = new Map<FlowBlock<At>, Loop<At>>();
  /** A block of each cycle that can be entered at several blocks, and so is no natural loop. */
  readonly tangles = new Set<FlowBlock<At>>();
  private readonly ranks = new Map<FlowBlock<At>, number>();
  private readonly predecessors = new Map<FlowBlock<At>, FlowBlock<At>[]>();
  private readonly cycles = new Map<Loop<At>, ReadonlySet<FlowBlock<At>>>();
  private readonly innermost = new Map<FlowBlock<At>, Loop<At> | undefined>();

  constructor({ blocks }: FlowFunction<At>) {
    const order = reversePostorder(blocks.slice(0, 1), (block) => block.successors);
    for (const block of order) {
      this.ranks.set(block, this.ranks.size);
      this.predecessors.set(block, []);
    }
    for (const block of order) {
      for (const successor of block.successors) {
        const known = this.predecessorsOf(successor);
        if (known.at(-1) !== block) known.push(block);
      }
    }
    for (const block of order) this.place(block);
    for (const block of order) this.addExitsTo(block);
  }

  contains(loop: Loop<At>, block: FlowBlock<At>): boolean {
    let around = this.innermost.get(block);
    while (around && around !== loop) around = around.parent;
    return around === loop;
  }

  private predecessorsOf(block: FlowBlock<At>): FlowBlock<At>[] {
    return this.predecessors.get(block) ?? [];
  }

  private isBefore(a: FlowBlock<At>, b: FlowBlock<At>): boolean {
    return (this.ranks.get(a) ?? 0) < (this.ranks.get(b) ?? 0);
  }

  /** Finds the block's innermost loop. All blocks before it have theirs. */
  private place(block: FlowBlock<At>): void {
    const entrances = this.predecessorsOf(block).filter((from) => this.isBefore(from, block));
    const latches = this.predecessorsOf(block).slice(entrances.length);
    const cycle = latches.length > 0 ? this.cycleThrough(block, latches) : undefined;
    if (latches.length > 0 && !cycle) this.tangles.add(block);

    let around = entrances.length > 0 ? this.innermost.get(entrances[0]) : undefined;
    while (around && !this.keeps(around, block, entrances)) around = around.parent;
    if (cycle) {
      // Lanes leave another loop on different turns.
      const isEntrance = entrances.length === 1 && this.innermost.get(entrances[0]) === around;
      const loop = new Loop(block, around, isEntrance ? entrances[0] : undefined, latches);
      this.loops.set(block, loop);
      this.cycles.set(loop, cycle);
      around = loop;
    }
    this.innermost.set(block, around);
  }

  /** Undefined if a latch can be reached without passing the header. That test needs no dominator tree. */
  private cycleThrough(header: FlowBlock<At>, latches: readonly FlowBlock<At>[]) {
    const cycle = new Set([header, ...latches]);
    for (const block of cycle) {
      if (this.isBefore(block, header)) return undefined;
      if (block !== header) for (const from of this.predecessorsOf(block)) cycle.add(from);
    }
    return cycle;
  }

  private keeps(loop: Loop<At>, block: FlowBlock<At>, entrances: readonly FlowBlock<At>[]): boolean {
    if (this.cycles.get(loop)?.has(block)) return true;
    if (!loop.header.rejoinsAt || this.tangles.has(block)) return false;
    for (let around: Loop<At> | undefined = loop; around; around = around.parent) {
      if (around.header.rejoinsAt === block) return false;
    }
    return entrances.every((from) => this.contains(loop, from));
  }

  /** A probe inside a loop is paid for on every turn, so it goes after the loop if nothing else leads there. */
  private addExitsTo(block: FlowBlock<At>): void {
    const predecessors = this.predecessorsOf(block);
    const ended = new Set<Loop<At>>();
    for (const from of predecessors) {
      for (let left = this.innermost.get(from); left && !this.contains(left, block); left = left.parent) {
        const loop = left;
        if (ended.has(loop)) continue;
        const isOnlyWayIn =
          !this.loops.has(block) && predecessors.every((other) => this.contains(loop, other));
        if (isOnlyWayIn) ended.add(loop);
        loop.exits.push(isOnlyWayIn ? { at: block.entry } : edgeTo(from, from.successors, block));
      }
    }
  }
}
