/** Where a work-item pauses, in a kernel with parted sites on a CPU. `../common/parted.ts` says why. */

import { reachableFunctions } from "../../planner/graph.js";
import { LoopNest } from "../../planner/loops.js";
import { barrierFunction, yieldingFunction } from "./built-ins.js";
import type { Range } from "./listing.js";
import type { Program, Routine } from "./read.js";
import type { Block, Flow, Spot } from "./spots.js";

/** An expression that has a pause before it. */
export interface Pause extends Range {
  /** The whole work-group is sure to stop there. */
  readonly isBarrier: boolean;
}

export interface Pauses {
  readonly expressions: ReadonlyMap<Flow, readonly Pause[]>;
  readonly spots: ReadonlySet<Spot>;
}

export const noPauses: Pauses = { expressions: new Map(), spots: new Set() };

/** Whether the runtime may turn to another work-item during a call of this name. */
export function mayYield(program: Program, callee: string): boolean {
  const inner = [...program.reachedFrom(program.named(callee))].flatMap(({ called }) => called);
  return [{ name: callee }, ...inner].some(
    ({ name }) => yieldingFunction.test(name) || program.isImported(name),
  );
}

/**
 * A function that is `barred` can have no pause, so its call gets one. `mayGainBarrier` is for an old PoCL, which adds
 * barriers of its own to the loops of a kernel that has any: at a loop's top, and before its only way out.
 */
export function pausesIn(
  program: Program,
  kernel: Flow,
  barred: ReadonlyMap<Routine, string>,
  mayGainBarrier: (block: Block) => boolean,
): Pauses {
  const expressions = new Map<Flow, Pause[]>();
  const spots = new Set<Spot>();
  for (const flow of reachableFunctions([kernel]) as Flow[]) {
    if (barred.has(flow.routine)) continue;
    const nest = new LoopNest(flow);
    const blocks = flow.blocks.filter(mayGainBarrier);
    const entrances = blocks.filter((block) => entersLoop(nest, block));
    const tests = blocks.filter((block) => mayLeaveLoop(nest, block));
    for (const { exit } of entrances) if (exit.kind === "statement") spots.add(exit);
    const found = [
      ...yieldingCalls(program, flow, barred),
      ...[...entrances, ...tests].flatMap(({ exit }) =>
        exit.kind === "condition" ? { ...exit.range, isBarrier: false } : [],
      ),
    ];
    if (found.length > 0) expressions.set(flow, found);
  }
  return { expressions, spots };
}

function yieldingCalls(program: Program, flow: Flow, barred: ReadonlyMap<Routine, string>): Pause[] {
  return flow.reading.body.all("call_expression").flatMap((call) => {
    const callee = flow.calls.get(call);
    const name = program.listing.codeOf(call.part("function").withoutParentheses);
    if ((callee && !barred.has(callee.routine)) || !mayYield(program, name)) return [];
    return { start: call.start, end: call.end, isBarrier: barrierFunction.test(name) };
  });
}

const entersLoop = (nest: LoopNest<Spot>, block: Block) =>
  block.successors.some((next) => {
    const loop = nest.loops.get(next);
    return loop && !nest.contains(loop, block);
  });

/** A loop's own test is in the same zones as its top, and needs no pause. */
function mayLeaveLoop(nest: LoopNest<Spot>, block: Block): boolean {
  if (block.successors.length < 2 || block.isLoopTest) return false;
  return [...nest.loops].some(([top, loop]) => top.successors.length < 2 && nest.contains(loop, block));
}
