/**
 * Finds the reads of the clock that could run ahead of a wait.
 *
 * A warp does not stop at a barrier, but at its next access to memory. A clock that is read before that misses the
 * wait, which then falls to whatever comes next. Blackwell's waits for tensor memory are deferred in the same way.
 */

import type { Spot } from "./blocks.js";
import type { ModuleFlow } from "./flow.js";
import { callPartsOf } from "./instructions.js";
import type { CallGraph } from "./kernels.js";
import type { PtxFunction, Statement } from "./module.js";
import { keyOf, Ways } from "./ways.js";

/** A kind of wait that a warp may run on past. */
export class DeferredWait {
  private readonly within = new WeakMap<PtxFunction, boolean>();

  constructor(
    private readonly begins: (statement: Statement, calls: CallGraph) => boolean,
    private readonly ends: (statement: Statement) => boolean = () => false,
  ) {}

  /** Of the spots at which one of a kernel's functions reads the clock, those that may come before its end. Each once. */
  readsBefore(module: ModuleFlow, entry: PtxFunction, source: PtxFunction, reads: readonly Spot[]): Spot[] {
    const { calls } = module;
    if (!this.isWithin(calls, entry)) return [];
    const blocks = module.blocksOf(source);
    const starts: Spot[] = source === entry ? [] : [{ function: source, index: 0 }];
    for (const { start, end } of blocks.blocks) {
      for (let index = start; index < end; index++) {
        const statement = source.body[index];
        const callee = statement.role === "call" && calleeOf(statement, calls);
        if (callee ? this.isWithin(calls, callee) : this.begins(statement, calls))
          starts.push({ function: source, index, ...(statement.guard && { guarded: "before" }) });
      }
    }
    const byKey = new Map(reads.map((spot) => [keyOf(spot), spot]));
    const isStop = (spot: Spot) => byKey.has(keyOf(spot)) || this.ends(source.body[spot.index]);
    const reached = new Ways(blocks).after(starts, isStop);
    return [...byKey].flatMap(([key, spot]) => (reached.has(key) ? spot : []));
  }

  private isWithin(calls: CallGraph, root: PtxFunction): boolean {
    const has = ({ body }: PtxFunction) => body.some((statement) => this.begins(statement, calls));
    const answer = this.within.get(root) ?? calls.reach(root).some(has);
    this.within.set(root, answer);
    return answer;
  }
}

function calleeOf(call: Statement, { module }: CallGraph): PtxFunction | undefined {
  const { callee, isIndirect } = callPartsOf(call);
  return isIndirect ? undefined : module.bySymbol.get(callee);
}

/** A function that cannot be seen may end with one. ptxas may move a plain load or store below a read of the clock. */
export const barriers = new DeferredWait(
  (statement, calls) =>
    statement.role === "barrier" || (statement.role === "call" && !calleeOf(statement, calls)),
  ({ guard, name }) => !guard && /^(ld|st)\.volatile\.(shared|global)/.test(name),
);

export const tensorWaits = new DeferredWait(({ name }) => name.startsWith("tcgen05.wait"));
