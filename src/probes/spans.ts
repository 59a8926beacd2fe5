/**
 * Pairs the `KC_BEGIN` and `KC_END` markers of one function.
 *
 * Pairing is static, so that the device keeps no stack. Where paths meet with different zones open, only
 * the zones that all of them share stay open, and the others end on the way there. That one rule covers
 * `return`, `break` and `continue` out of a zone.
 */

import type { Diagnostic } from "../diagnostic.js";
import { type FlowBlock, type FlowFunction, type Marker, reversePostorder } from "./graph.js";

/** Where a span ends without a marker: on leaving `block`, for `towards` or else by any way. */
export interface Escape<At> {
  readonly block: FlowBlock<At>;
  readonly towards?: FlowBlock<At>;
}

interface Begin<At> {
  readonly marker: Marker<At>;
  readonly block: FlowBlock<At>;
}

/** A named zone within one function, under one chain of that function's other zones. */
export class Span<At> {
  readonly children = new Map<string, Span<At>>();
  readonly begins: Begin<At>[] = [];
  readonly ends: Marker<At>[] = [];
  readonly escapes: Escape<At>[] = [];
  readonly calls = new Set<FlowFunction<At>>();
  readonly depth: number;

  /** Without a parent, the span stands for the function itself. */
  constructor(
    readonly name = "",
    readonly parent?: Span<At>,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  child(name: string): Span<At> {
    const child = this.children.get(name) ?? new Span(name, this);
    this.children.set(name, child);
    return child;
  }

  /** This span and those around it, innermost first, up to but without `outer`. */
  upTo(outer?: Span<At>): Span<At>[] {
    const chain = [];
    for (let span: Span<At> = this; span.parent && span !== outer; span = span.parent) chain.push(span);
    return chain;
  }

  descendants(): Span<At>[] {
    return [...this.children.values()].flatMap((child) => [child, ...child.descendants()]);
  }
}

class Unbalanced {
  constructor(
    readonly name: string,
    readonly diagnostic: Diagnostic,
  ) {}
}

/** A zone that does not pair up is left out with a diagnostic; the function's other zones stay. */
export function pairMarkers<At>(flow: FlowFunction<At>): { root: Span<At>; problems: Diagnostic[] } {
  const ignored = new Set<string>();
  const problems = [];
  for (;;) {
    try {
      return { root: pair(flow, ignored), problems };
    } catch (error) {
      if (!(error instanceof Unbalanced)) throw error;
      ignored.add(error.name);
      problems.push(error.diagnostic);
    }
  }
}

function pair<At>(flow: FlowFunction<At>, ignored: ReadonlySet<string>): Span<At> {
  const root = new Span<At>();
  const openAtEntry = new Map<FlowBlock<At>, Span<At>>();
  const openAtExit = new Map<FlowBlock<At>, Span<At>>();
  for (const block of reversePostorder(flow)) {
    const open = walkSteps(block, openAtEntry.get(block) ?? root, ignored);
    openAtExit.set(block, open);
    for (const successor of block.successors) {
      const known = openAtEntry.get(successor);
      const shared = known ? commonAncestor(known, open) : open;
      if (known && shared !== known && openAtExit.has(successor)) throw endedInLoop(known);
      openAtEntry.set(successor, shared);
    }
  }
  for (const [block, open] of openAtExit) {
    const ways = new Set(block.successors);
    if (ways.size === 0) for (const span of open.upTo()) span.escapes.push({ block });
    for (const towards of ways) {
      const way = ways.size === 1 ? { block } : { block, towards };
      for (const span of open.upTo(openAtEntry.get(towards))) span.escapes.push(way);
    }
  }
  for (const span of root.descendants()) {
    const unended = span.begins.find((begin) => !reachesEnd(span, begin, openAtEntry));
    if (unended)
      throw neverEnded(
        unended.marker,
        "end it in the same function; compilers remove a KC_END that follows a return",
      );
  }
  return root;
}

function walkSteps<At>(block: FlowBlock<At>, atEntry: Span<At>, ignored: ReadonlySet<string>): Span<At> {
  let open = atEntry;
  for (const step of block.steps) {
    if (step.kind === "call") {
      open.calls.add(step.callee);
    } else if (ignored.has(step.name)) {
      // Already reported.
    } else if (step.kind === "begin") {
      open = open.child(step.name);
      open.begins.push({ marker: step, block });
    } else if (open.parent && open.name === step.name) {
      open.ends.push(step);
      open = open.parent;
    } else if (open.upTo().some((span) => span.name === step.name)) {
      throw neverEnded(
        open.begins[open.begins.length - 1].marker,
        `zones nest: end it before KC_END(${JSON.stringify(step.name)})`,
      );
    } else {
      throw neverBegun(step, open);
    }
  }
  return open;
}

function commonAncestor<At>(a: Span<At>, b: Span<At>): Span<At> {
  if (a === b) return a;
  return a.depth > b.depth ? commonAncestor(a.parent ?? b, b) : commonAncestor(a, b.parent ?? a);
}

/** Whether the lanes that begin a visit together always reach one `KC_END` together. */
export function endsTogether<At>(span: Span<At>): boolean {
  if (span.escapes.length > 0 || span.ends.length !== span.begins.length) return false;
  const reached = new Set(span.begins.map((begin) => convergedEnd(span, begin)));
  return span.ends.every((end) => reached.has(end));
}

/** The span's first `KC_END` in a block, after `begin` if that is in it. */
function endIn<At>(span: Span<At>, block: FlowBlock<At>, begin?: Marker<At>) {
  const ahead = begin ? block.steps.slice(block.steps.indexOf(begin)) : block.steps;
  return ahead.find((step) => step.kind === "end" && span.ends.includes(step));
}

function reachesEnd<At>(
  span: Span<At>,
  { marker, block }: Begin<At>,
  openAtEntry: ReadonlyMap<FlowBlock<At>, Span<At>>,
) {
  if (endIn(span, block, marker)) return true;
  const reached = new Set(block.successors);
  for (const next of reached) {
    if (!openAtEntry.get(next)?.upTo().includes(span)) continue;
    if (endIn(span, next)) return true;
    for (const successor of next.successors) reached.add(successor);
  }
  return false;
}

function convergedEnd<At>(span: Span<At>, { marker, block: first }: Begin<At>) {
  const path = new Set([first]);
  for (const block of path) {
    const end = endIn(span, block, block === first ? marker : undefined);
    if (end) return end;
    const next = block.rejoinsAt ?? (block.successors.length === 1 ? block.successors[0] : undefined);
    if (next) path.add(next);
  }
  return undefined;
}

function neverBegun<At>({ name, place }: Marker<At>, open: Span<At>): Unbalanced {
  const line = open.begins.at(0)?.marker.place.line;
  return new Unbalanced(name, {
    code: "zone-never-begun",
    message: `KC_END(${JSON.stringify(name)}) has no KC_BEGIN`,
    place,
    help: open.parent
      ? `the open zone is ${JSON.stringify(open.name)}${line ? `, begun on line ${line}` : ""}`
      : "begin the zone in the same function, on every path that leads here",
  });
}

function neverEnded<At>({ name, place }: Marker<At>, help: string): Unbalanced {
  const message = `KC_BEGIN(${JSON.stringify(name)}) has no KC_END`;
  return new Unbalanced(name, { code: "zone-never-ended", message, place, help });
}

function endedInLoop<At>({ name, ends }: Span<At>): Unbalanced {
  return new Unbalanced(name, {
    code: "zone-ends-in-loop",
    message: `KC_END(${JSON.stringify(name)}) is inside a loop, and its KC_BEGIN is outside`,
    place: ends.at(-1)?.place,
    help: "put both inside the loop, or both outside",
  });
}
