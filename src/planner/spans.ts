/** What is open at a point of one function: a chain of spans, from the innermost to the function itself. */

import type { Barrier, Call, FlowBlock, FlowFunction, Mark, Marker, Point } from "./graph.js";
import type { Loop } from "./loops.js";

/** What can be timed without markers. */
export type Construct<At> = Loop<At> | Call<At> | Barrier<At>;

/** A string is the name of a zone. */
export type Subject<At> = string | Mark<At> | Construct<At>;

export interface Begin<At> {
  readonly marker: Marker<At>;
  readonly block: FlowBlock<At>;
}

/** A named zone, a mark or a construct within one function, under one chain of that function's other spans. */
export class Span<At> {
  /** The spans directly inside it, and the functions that it calls, in the order in which they run. */
  readonly contents: (Span<At> | FlowFunction<At>)[] = [];
  private readonly children = new Map<Subject<At>, Span<At>>();
  /** A zone's markers. */
  readonly begins: Begin<At>[] = [];
  readonly ends: Marker<At>[] = [];
  /** Where it ends besides its own ends: at a return, or because what is around it ends. */
  readonly escapes: Point<At>[] = [];
  /** Lanes begin it on different turns of a loop and end it after that, so their times overlap. */
  outlastsLoop = false;
  /** It stands for a zone that does not nest, and has that zone's markers from all functions. */
  overlaps = false;
  readonly depth: number;
  /** As `depth`, but it counts only named zones. */
  readonly zoneDepth: number;

  /** Without a subject and a parent, the span stands for the function itself. */
  constructor(
    readonly subject?: Subject<At>,
    readonly parent?: Span<At>,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
    this.zoneDepth = (parent?.zoneDepth ?? 0) + (this.zone === undefined ? 0 : 1);
  }

  get zone(): string | undefined {
    return typeof this.subject === "string" ? this.subject : undefined;
  }

  get construct(): Construct<At> | undefined {
    return typeof this.subject === "object" && this.subject.kind !== "mark" ? this.subject : undefined;
  }

  get mark(): Mark<At> | undefined {
    return typeof this.subject === "object" && this.subject.kind === "mark" ? this.subject : undefined;
  }

  get loop(): Loop<At> | undefined {
    return this.construct?.kind === "loop" ? this.construct : undefined;
  }

  /** Whether a `KC_BEGIN` of this name began it, as opposed to a `KC_ZONE`. */
  awaitsEnd(name: string): boolean {
    return this.zone === name && this.begins.some(({ marker }) => !marker.isScoped);
  }

  child(subject: Subject<At>): Span<At> {
    const known = this.children.get(subject);
    if (known) return known;
    const child = new Span(subject, this);
    this.children.set(subject, child);
    this.contents.push(child);
    return child;
  }

  /** This span and those around it, innermost first, up to but without `outer`. */
  upTo(outer?: Span<At>): Span<At>[] {
    const chain = [];
    for (let span: Span<At> = this; span.parent && span !== outer; span = span.parent) chain.push(span);
    return chain;
  }

  /** This span and all inside it, outermost first. */
  family(): Span<At>[] {
    const family: Span<At>[] = [this];
    for (const span of family) for (const child of span.children.values()) family.push(child);
    return family;
  }

  /** The innermost span that is open in both. */
  sharedWith(other: Span<At>): Span<At> {
    let [a, b]: Span<At>[] = [this, other];
    while (a !== b) {
      if (a.depth > b.depth) a = a.parent ?? b;
      else b = b.parent ?? a;
    }
    return a;
  }

  /** The zone's first `KC_END` in a block, after `begin` if that is in it. */
  endIn(block: FlowBlock<At>, begin?: Marker<At>) {
    const ahead = begin ? block.steps.slice(block.steps.indexOf(begin)) : block.steps;
    return ahead.find((step) => step.kind === "end" && this.ends.includes(step));
  }
}
