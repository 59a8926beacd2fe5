/**
 * Nests the zones and the constructs of one function.
 *
 * Pairing is static, so that the device keeps no stack. Where paths meet with different zones open, only
 * the zones that all of them share stay open, and the others end on the way there. That one rule covers
 * `return`, `break` and `continue` out of a zone.
 *
 * A zone that begins in a loop ends with it. If the markers do not pair up that way, the zones are paired alone,
 * and each loop that cuts through one is left out.
 */

import type { Diagnostic } from "../base/diagnostic.js";
import { enforce, limits } from "../base/limits.js";
import { edgeTo, type FlowBlock, type FlowFunction, type Marker, reversePostorder } from "./graph.js";
import type { Loop, LoopNest } from "./loops.js";
import { type Begin, type Construct, Span } from "./spans.js";
import { endedInLoop, neverBegun, neverEnded, Unbalanced } from "./unbalanced.js";

export interface Nesting<At> {
  readonly root: Span<At>;
  /** A zone that does not pair up is left out; the function's other zones stay. */
  readonly problems: Diagnostic[];
  /** Loops that are left out, because a zone is partly inside them. */
  readonly crossed: ReadonlySet<Construct<At>>;
}

/** Every loop of `nest` gets a span. So does every call and barrier that `isTimed`. */
export function nestSpans<At>(
  flow: FlowFunction<At>,
  nest: LoopNest<At> | undefined,
  isTimed: (construct: Construct<At>) => boolean,
): Nesting<At> {
  const order = reversePostorder(flow.blocks.slice(0, 1), (block) => block.destinations);
  const ignored = new Set<string>();
  const problems: Diagnostic[] = [];

  const withLoops = (zones?: Walk<At>) => {
    const crossed = new Set<Construct<At>>();
    const hasSpan = (construct: Construct<At>) =>
      construct.kind === "loop" ? !crossed.has(construct) : isTimed(construct);
    for (;;) {
      try {
        return { root: new Walk(order, ignored, nest, hasSpan, zones).root, problems, crossed };
      } catch (error) {
        if (!(error instanceof Crossed)) throw error;
        crossed.add(error.loop);
      }
    }
  };
  const zonesAlone = () => {
    for (;;) {
      try {
        return new Walk(order, ignored, undefined, () => false);
      } catch (error) {
        if (!(error instanceof Unbalanced)) throw error;
        ignored.add(error.zone);
        problems.push(error.diagnostic);
      }
    }
  };

  try {
    return withLoops();
  } catch (error) {
    if (!(error instanceof Unbalanced)) throw error;
    return withLoops(zonesAlone());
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

  constructor(
    order: readonly FlowBlock<At>[],
    private readonly ignored: ReadonlySet<string>,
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
    for (const span of this.root.family()) {
      const unended = span.begins.find((begin) => !this.reachesEnd(span, begin));
      const help = "end it in the same function; compilers remove a KC_END that follows a return";
      if (unended) throw neverEnded(unended.marker, help);
    }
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
        // Already reported.
      } else if (step.kind === "begin") {
        open = open.child(step.name);
        open.begins.push({ marker: step, block });
        enforce(limits.nesting, open.zoneDepth, step.place);
      } else {
        if (this.hasLeftLoop(open, block)) open.outlastsLoop = true;
        open = endZone(open, step);
      }
    }
    return open;
  }

  /** Whether `block` is outside a loop in which the zone began. A loop that has a span would have ended it. */
  private hasLeftLoop({ begins }: Span<At>, block: FlowBlock<At>): boolean {
    return this.loopsWithoutSpan.some(
      (loop) =>
        !this.nest?.contains(loop, block) && begins.some((begin) => this.nest?.contains(loop, begin.block)),
    );
  }

  private follow(open: Span<At>, destination: FlowBlock<At>): void {
    const kept = open.upTo().findLast((span) => this.isLeftFor(span, destination))?.parent ?? open;
    const known = this.openAtEntry.get(destination);
    const shared = known?.sharedWith(kept) ?? kept;
    const isCutShort = known && shared !== known && this.openAtExit.has(destination);
    const losesZone = shared.zoneDepth < (this.zones?.openAtEntry.get(destination)?.zoneDepth ?? 0);
    if (isCutShort || losesZone) {
      const loop = [...(known?.upTo(shared) ?? []), ...open.upTo(shared)].find((span) => span.loop)?.loop;
      throw loop ? new Crossed(loop) : endedInLoop(known ?? open);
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

/** Gives what is open afterwards. Loops inside the zone end with it, as before a `return`. */
function endZone<At>(open: Span<At>, marker: Marker<At>): Span<At> {
  const zones = open.upTo().filter((span) => span.zone !== undefined);
  const innermost = zones.at(0);
  if (!innermost?.parent || !zones.some(({ zone }) => zone === marker.name))
    throw neverBegun(marker, innermost);
  if (innermost.zone !== marker.name) {
    const help = `zones nest: end it before KC_END(${JSON.stringify(marker.name)})`;
    throw neverEnded(innermost.begins[innermost.begins.length - 1].marker, help);
  }
  for (const loop of open.upTo(innermost)) loop.escapes.push({ at: marker.at });
  innermost.ends.push(marker);
  return innermost.parent;
}
