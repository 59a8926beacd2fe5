/**
 * The control flow of a kernel, in no language. A language builds it, and `plan.ts` reads it.
 *
 * `At` is the language's own handle for a place in the code. The planner only hands it back.
 */

import type { Place } from "../base/diagnostic.js";

export interface Marker<At> {
  readonly kind: "begin" | "end";
  readonly name: string;
  readonly place: Place;
  readonly at: At;
  /** It is where a `KC_ZONE`'s scope begins, or one of the ways out of that scope. */
  readonly isScoped?: boolean | undefined;
  /** It is the source's own statement. Otherwise it may be one of the copies that an optimiser has made of its line. */
  readonly isOriginal?: boolean | undefined;
  /** The language finds the value by `at`. */
  readonly hasPayload?: boolean | undefined;
}

/** An instant, which is counted and has no length. */
export interface Mark<At> extends Omit<Marker<At>, "kind"> {
  readonly kind: "mark";
}

/** A step that can be timed from just before it to just after it. */
interface Operation<At> {
  readonly place: Place;
  readonly at: At;
  readonly after: At;
}

export interface Call<At> extends Operation<At> {
  readonly kind: "call";
  readonly callee: FlowFunction<At>;
}

/** What a wait may be for, besides the other sub-groups of its work-group. */
export const awaited = ["copies", "tensor-cores", "tensor-memory", "other-groups", "earlier-kernel"] as const;
export type Awaited = (typeof awaited)[number];

export interface Barrier<At> extends Operation<At> {
  readonly kind: "barrier";
  /** What its site is called, if it waits for something other than the work-group. */
  readonly label?: string | undefined;
  readonly awaits?: Awaited | undefined;
  /** The calls by which its line was inlined, from the inside. Each chain of them has a site of its own. */
  readonly callers?: readonly Place[] | undefined;
}

export type Step<At> = Marker<At> | Mark<At> | Call<At> | Barrier<At>;

export interface FlowBlock<At> {
  readonly steps: Step<At>[];
  /** The targets of its branch. Empty where the function returns. */
  readonly successors: FlowBlock<At>[];
  /**
   * For each successor, where the lanes that go there are known to end up. That is the successor itself, unless
   * their way leads on through blocks that have no steps and head no loop.
   */
  readonly destinations: FlowBlock<At>[];
  /** Where the lanes that part here, or in the loop that this block heads, are known to meet again. */
  rejoinsAt?: FlowBlock<At>;
  /** The first place at which code can be added, and the last, which is just before the branch or return. */
  readonly entry: At;
  readonly exit: At;
  /** Of the branch. */
  readonly place: Place;
}

export interface FlowFunction<At> {
  readonly name: string;
  /** The first is the entry. Their order numbers the function's sites. */
  readonly blocks: FlowBlock<At>[];
}

/** A place for a probe. */
export interface Point<At> {
  readonly at: At;
  /** At a block's exit: only for the lanes that are about to take one of these successors, by index. */
  readonly ways?: readonly number[];
}

/** The way from `block` to `target`, where `targets` are its successors or its destinations. */
export function edgeTo<At>(
  block: FlowBlock<At>,
  targets: readonly FlowBlock<At>[],
  target: FlowBlock<At>,
): Point<At> {
  const ways = targets.flatMap((candidate, index) => (candidate === target ? [index] : []));
  return ways.length === targets.length ? { at: block.exit } : { at: block.exit, ways };
}

/** All that the roots lead to, each before those that it leads to, except along edges that close a cycle. */
export function reversePostorder<Node>(
  roots: readonly Node[],
  nextOf: (node: Node) => readonly Node[],
): Node[] {
  const order = [];
  const seen = new Set<Node>();
  // Edges are followed from the last to the first, so that the reversed order has them as they were given.
  const path: { node?: Node; next: readonly Node[]; left: number }[] = [{ next: roots, left: roots.length }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    if (top.left === 0) {
      if (top.node !== undefined) order.push(top.node);
      path.pop();
      continue;
    }
    const node = top.next[--top.left];
    if (seen.has(node)) continue;
    seen.add(node);
    const next = nextOf(node);
    path.push({ node, next, left: next.length });
  }
  return order.reverse();
}

export function markersOf<At>({ blocks }: FlowFunction<At>): (Marker<At> | Mark<At>)[] {
  const markers = [];
  for (const { steps } of blocks)
    for (const step of steps) if (step.kind !== "call" && step.kind !== "barrier") markers.push(step);
  return markers;
}

export function calleesOf<At>({ blocks }: FlowFunction<At>): FlowFunction<At>[] {
  const callees = [];
  for (const { steps } of blocks)
    for (const step of steps) if (step.kind === "call") callees.push(step.callee);
  return callees;
}

/** The given functions and all that they call. Callers come first, unless they recurse. */
export function reachableFunctions<At>(roots: readonly FlowFunction<At>[]): FlowFunction<At>[] {
  return reversePostorder(roots, calleesOf);
}
