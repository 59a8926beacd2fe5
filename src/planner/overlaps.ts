/**
 * The zones that do not nest: those that cross another, begin again before they have ended, or begin and end in
 * different functions or turns of a loop. A `KC_END` ends the oldest open visit of its name.
 *
 * The device needs no queue of starts for that. However begins and ends pair up, their total is the sum of the
 * ends less the sum of the begins. So each lane only counts the visits that it holds open, and with times since
 * the stream's entry:
 *
 * - `open`: the lowest lane that is there holds one more, counts a visit, and takes the time off the total.
 * - `close`: each lane that holds any holds one fewer, and adds the time to the total.
 * - A lane that leaves the kernel adds the time once for each that it still holds.
 *
 * For a timeline, those lanes also write the `Part`s of `records/layout.ts`, which the host pairs.
 */

import type { Diagnostic } from "../base/diagnostic.js";
import { type FlowFunction, markersOf, reachableFunctions } from "./graph.js";
import type { LoopNest } from "./loops.js";
import { CutOff, Misfit, type Nesting, nestSpans } from "./pairing.js";
import { lostEnd, Partners } from "./partners.js";
import { type Construct, Span } from "./spans.js";

export class Overlaps<At> {
  /** A zone with such a fault is left out; the kernel's other zones stay. */
  readonly problems: Diagnostic[] = [];
  private readonly overlapping = new Set<string>();
  /** Those, and the zones that are left out. */
  private readonly unnested = new Set<string>();
  private readonly marked: FlowFunction<At>[];
  private partners: Partners<At> | undefined;

  constructor(
    private readonly functions: readonly FlowFunction<At>[],
    private readonly nests: ReadonlyMap<FlowFunction<At>, LoopNest<At>>,
  ) {
    this.marked = functions.filter((flow) => markersOf(flow).length > 0);
    // A zone that is taken out of one function's nesting is taken out of all.
    for (let known = -1; known < this.unnested.size; ) {
      known = this.unnested.size;
      for (const flow of this.marked) this.findRebegun(this.nestOthers(flow, () => false).root);
    }
  }

  /** Nests what does nest in a function, and takes out each zone that turns out not to. */
  nestOthers(flow: FlowFunction<At>, isTimed: (construct: Construct<At>) => boolean): Nesting<At> {
    for (;;) {
      const nesting = nestSpans(flow, this.nests.get(flow), this.unnested, isTimed);
      if (!(nesting instanceof Misfit)) return nesting;
      this.takeOut(nesting);
    }
  }

  /** Puts the overlapping zones at the top of the kernel's tree. */
  addSpansTo(root: Span<At>): void {
    for (const block of this.marked.flatMap(({ blocks }) => blocks)) {
      for (const marker of block.steps) {
        if ((marker.kind !== "begin" && marker.kind !== "end") || !this.overlapping.has(marker.name))
          continue;
        const span = root.child(marker.name);
        span.overlaps = true;
        if (marker.kind === "begin") span.begins.push({ marker, block });
        else span.ends.push(marker);
      }
    }
  }

  /** Of two zones that cross, the one that began first overlaps, and the other nests. */
  private takeOut(misfit: Misfit): void {
    const { zone, crossedBy } = misfit;
    this.partners ??= new Partners(this.functions);
    const cutOff = misfit instanceof CutOff ? misfit.begin : this.partners.copyWithoutEnd(zone);
    const problem = this.partners.problemOf(zone) ?? (cutOff && lostEnd(cutOff));
    if (!problem && crossedBy !== undefined) {
      this.takeOut(new Misfit(crossedBy));
      return;
    }
    this.unnested.add(zone);
    if (problem) this.problems.push(problem);
    else this.overlapping.add(zone);
  }

  /** A zone that is open during a call, and that the callee begins again, must mean what it would if inlined. */
  private findRebegun(root: Span<At>): void {
    if (this.marked.length < 2) return;
    for (const span of root.family()) {
      const { zone } = span;
      if (zone === undefined || !span.awaitsEnd(zone) || this.unnested.has(zone)) continue;
      const callees = span.family().flatMap(({ contents }) => contents.filter(isFunction));
      const markers = reachableFunctions(callees).flatMap(markersOf);
      if (markers.some(({ kind, name, isScoped }) => kind === "begin" && name === zone && !isScoped))
        this.takeOut(new Misfit(zone));
    }
  }
}

const isFunction = <At>(content: Span<At> | FlowFunction<At>): content is FlowFunction<At> =>
  !(content instanceof Span);
