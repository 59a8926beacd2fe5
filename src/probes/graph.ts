/** The control flow of a kernel, in no language. A language builds it, and `plan.ts` reads it. */

import type { Place } from "../diagnostic.js";

/** `at` is the language's own handle for the instruction. The planner only hands it back. */
export interface Marker<At> {
  readonly kind: "begin" | "end";
  readonly name: string;
  readonly place: Place;
  readonly at: At;
}

export interface Call<At> {
  readonly kind: "call";
  readonly callee: FlowFunction<At>;
}

export interface FlowBlock<At> {
  readonly steps: (Marker<At> | Call<At>)[];
  /** Empty where the function returns. An edge may skip blocks without steps, if its way through them is known. */
  readonly successors: FlowBlock<At>[];
  /** Where the lanes that part at the end of this block are known to meet again. */
  rejoinsAt?: FlowBlock<At>;
  /** The place just before the block's branch or return. */
  readonly exit: At;
}

export interface FlowFunction<At> {
  /** The first is the entry. */
  readonly blocks: FlowBlock<At>[];
}

/** The reachable blocks, each before its successors except along the back edges of loops. */
export function reversePostorder<At>({ blocks: [entry] }: FlowFunction<At>): FlowBlock<At>[] {
  if (!entry) return [];
  const order = [];
  const seen = new Set([entry]);
  const path = [{ block: entry, next: 0 }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const successor = top.block.successors.at(top.next++);
    if (!successor) {
      order.push(top.block);
      path.pop();
    } else if (!seen.has(successor)) {
      seen.add(successor);
      path.push({ block: successor, next: 0 });
    }
  }
  return order.reverse();
}

/** The given functions and all that they call. */
export function reachableFunctions<At>(roots: readonly FlowFunction<At>[]): Set<FlowFunction<At>> {
  const reached = new Set(roots);
  for (const caller of reached) {
    for (const block of caller.blocks) {
      for (const step of block.steps) if (step.kind === "call") reached.add(step.callee);
    }
  }
  return reached;
}
