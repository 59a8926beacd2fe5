/**
 * Nests the zones and the constructs of one function.
 *
 * Pairing is static, so that the device keeps no stack. Where paths meet with different zones open, only
 * the zones that all of them share stay open, and the others end on the way there. That one rule covers
 * `return`, `break` and `continue` out of a zone.
 *
 * A zone that begins in a loop ends with it. If the markers do not pair up that way, the zones are paired alone,
 * and each loop that cuts through one is left out. A zone that does not nest even so is for `overlaps.ts`.
 */

import { enforce, limits } from "../base/limits.js";
import { edgeTo, type FlowBlock, type FlowFunction, type Marker, reversePostorder } from "./graph.js";
import type { Loop, LoopNest } from "./loops.js";
import { firstWithoutAny, originalOf } from "./partners.js";
import { RotatedZones } from "./rotation.js";
import { type Begin, type Construct, Span } from "./spans.js";

export interface Nesting<At> {
  readonly root: Span<At>;
  /** Loops that are left out, because a zone is partly inside them. */
  readonly crossed: ReadonlySet<Construct<At>>;
}

/** A zone whose markers do not nest with the others of their function. */
export class Misfit {
  constructor(
    readonly zone: string,
    /** The zone whose `KC_END` came while this one was open inside it. */
    readonly crossedBy?: string,
  ) {}
}

/** A zone that nests, but for one copy of its `KC_BEGIN` that has no end. */
export class CutOff<At> extends Misfit {
  constructor(readonly begin: Marker<At>) {
    super(begin.name);
  }
}

/**
 * Every loop of `nest` gets a span. So does every call and barrier that `isTimed`, and every zone that is not
 * `ignored`.
 */
export function nestSpans<At>(
  flow: FlowFunction<At>,
  nest: LoopNest<At> | undefined,
  ignored: ReadonlySet<string>,
  isTimed: (construct: Construct<At>) => boolean,
): Nesting<At> | Misfit {
  const order = reversePostorder(flow.blocks.slice(0, 1), (block) => block.destinations);
  const rotated = new RotatedZones(order, nest);
  const withLoops = (zones?: Walk<At>) => {
    const crossed = new Set<Construct<At>>();
    const hasSpan = (construct: Construct<At>) =>
      construct.kind === "loop" ? !crossed.has(construct) : isTimed(construct);
    for (;;) {
      try {
        return { root: new Walk(order, ignored, rotated, nest, hasSpan, zones).root, crossed };
      } catch (error) {
        if (!(error instanceof Crossed)) throw error;
        crossed.add(error.loop);
      }
    }
  };
  const nesting = orMisfit(() => withLoops());
  if (!(nesting instanceof Misfit)) return nesting;
  return orMisfit(() => withLoops(new Walk(order, ignored, rotated, undefined, () => false)));
}

function orMisfit<Result>(attempt: () => Result): Result | Misfit {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Misfit) return error;
    throw error;
  }
}

class Crossed<At> {
  constructor(readonly loop: Loop<At>) {}
}

/** One pass over a function's blocks, which builds its spans. */
class Walk<At> {
  readonly root = new Span<At>();
  private readonly openAtEntry = new Map<FlowBlock<At>, Span<At>>();
  private readonly openAtExit = new Map<FlowBlock<At>, Span<At>>();
  private readonly loopsWithoutSpan: Loop<At>[] = [];
  /** For each zone that another's `KC_END` has ended, that other. */
  private readonly cutBy = new Map<string, string>();

  constructor(
    private readonly order: readonly FlowBlock<At>[],
    private readonly ignored: ReadonlySet<string>,
    private readonly rotated: RotatedZones<At>,
    private readonly nest: LoopNest<At> | undefined,
    private readonly hasSpan: (construct: Construct<At>) => boolean,
    /** The walk without constructs, whose zones this one must reproduce. */
    private readonly zones?: Walk<At>,
  ) {
    for (const block of order) {
      const open = this.walkSteps(block);
      this.openAtExit.set(block, open);
      for (const destination of block.destinations) this.follow(open, destination);
    }
    for (const [block, open] of this.openAtExit) if (open.parent) this.addEscapes(block, open);
    if (!zones) this.checkEveryZoneEnds();
  }

  private checkEveryZoneEnds(): void {
    const begins = this.root.family().flatMap((span) => span.begins.map((begin) => ({ span, ...begin })));
    const endless = new Set(begins.filter((begin) => !this.reachesEnd(begin.span, begin)));
    const unended = firstWithoutAny(begins, (begin) => !endless.has(begin));
    if (unended) throw new Misfit(unended.name);
    for (const begin of endless)
      if (!begin.marker.isScoped && this.isOneOfSeries(begin, begins)) throw new CutOff(begin.marker);
  }

  /** Unrolling and inlining make copies that run one after another. Other copies each stand in for the rest. */
  private isOneOfSeries(begin: Begin<At>, all: readonly Begin<At>[]): boolean {
    const original = originalOf(begin.marker);
    const others = all.filter(({ marker }) => marker !== begin.marker && originalOf(marker) === original);
    const blocks = others.map(({ block }) => block);
    const later = this.aheadOf([begin.block]);
    return blocks.some((block) => later.has(block)) || this.aheadOf(blocks).has(begin.block);
  }

  /** These blocks, and those that follow them without going round a loop. */
  private aheadOf(starts: readonly FlowBlock<At>[]): Set<FlowBlock<At>> {
    const [ahead, passed] = [new Set(starts), new Set<FlowBlock<At>>()];
    for (const block of this.order) {
      passed.add(block);
      if (ahead.has(block)) for (const next of block.destinations) if (!passed.has(next)) ahead.add(next);
    }
    return ahead;
  }

  private walkSteps(block: FlowBlock<At>): Span<At> {
    const loop = this.nest?.loops.get(block);
    let open = this.openAtEntry.get(block) ?? this.root;
    if (loop && this.hasSpan(loop)) open = open.child(loop);
    else if (loop) this.loopsWithoutSpan.push(loop);
    this.openAtEntry.set(block, open);
    for (const step of block.steps) {
      if (step.kind === "call" || step.kind === "barrier") {
        const around = this.hasSpan(step) ? open.child(step) : open;
        if (step.kind === "call") around.contents.push(step.callee);
      } else if (step.kind === "mark") {
        open.child(step);
      } else if (this.ignored.has(step.name)) {
        // It takes no part in the nesting.
      } else if (step.kind === "begin") {
        if (!step.isScoped && open.upTo().some((span) => span.awaitsEnd(step.name)))
          throw new Misfit(step.name);
        open = open.child(step.name);
        open.begins.push({ marker: step, block });
        enforce(limits.nesting, open.zoneDepth, step.place);
      } else {
        open = this.endZone(open, step, block);
      }
    }
    return open;
  }

  /** Gives what is open afterwards. All that is open inside the zone ends with it, as after a `return`. */
  private endZone(open: Span<At>, marker: Marker<At>, block: FlowBlock<At>): Span<At> {
    const { name, at, isScoped } = marker;
    const ending = open.upTo().find(({ zone }) => zone === name);
    if (!ending?.parent) throw new Misfit(name, this.cutBy.get(name));
    for (const inner of open.upTo(ending)) {
      inner.escapes.push({ at });
      if (inner.zone !== undefined && !isScoped) this.cutBy.set(inner.zone, name);
    }
    if (this.hasLeftLoop(ending, block)) ending.outlastsLoop = true;
    ending.ends.push(marker);
    return ending.parent;
  }

  /** Whether `block` is outside a loop in which the zone began. A loop that has a span would have ended it. */
  private hasLeftLoop({ begins }: Span<At>, block: FlowBlock<At>): boolean {
    return this.loopsWithoutSpan.some(
      (loop) =>
        !this.nest?.contains(loop, block) && begins.some((begin) => this.nest?.contains(loop, begin.block)),
    );
  }

  private follow(open: Span<At>, destination: FlowBlock<At>): void {
    const isOver = (span: Span<At>) =>
      this.isLeftFor(span, destination) || this.rotated.isOverAt(span.zone, destination);
    const kept = open.upTo().findLast(isOver)?.parent ?? open;
    const known = this.openAtEntry.get(destination);
    const shared = known?.sharedWith(kept) ?? kept;
    const isCutShort = known && shared !== known && this.openAtExit.has(destination);
    const losesZone = shared.zoneDepth < (this.zones?.openAtEntry.get(destination)?.zoneDepth ?? 0);
    if (isCutShort || losesZone) {
      const loop = [...(known?.upTo(shared) ?? []), ...open.upTo(shared)].find((span) => span.loop)?.loop;
      throw loop ? new Crossed(loop) : new Misfit((known ?? open).zone ?? "");
    }
    this.openAtEntry.set(destination, shared);
  }

  private addEscapes(block: FlowBlock<At>, open: Span<At>): void {
    if (block.destinations.length === 0)
      for (const span of open.upTo()) span.escapes.push({ at: block.exit });
    for (const destination of new Set(block.destinations)) {
      const ending = open.upTo(open.sharedWith(this.openAtEntry.get(destination) ?? this.root));
      // A loop that is left has its own exit further on, which serves unless a zone around it ends here.
      const count = ending.findLastIndex((span) => !this.isLeftFor(span, destination)) + 1;
      for (const span of ending.slice(0, count))
        span.escapes.push(edgeTo(block, block.destinations, destination));
    }
  }

  private isLeftFor({ loop }: Span<At>, block: FlowBlock<At>): boolean {
    return loop !== undefined && !this.nest?.contains(loop, block);
  }

  private reachesEnd(span: Span<At>, { marker, block }: Begin<At>): boolean {
    if (span.endIn(block, marker)) return true;
    const reached = new Set(block.destinations);
    for (const next of reached) {
      if (!this.openAtEntry.get(next)?.upTo().includes(span)) continue;
      if (span.endIn(next)) return true;
      for (const destination of next.destinations) reached.add(destination);
    }
    return false;
  }
}
