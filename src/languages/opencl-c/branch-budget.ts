/**
 * Where an old PoCL can take a probe's barriers, in a kernel whose flow is not odd.
 *
 * That copies the rest of the kernel for each way past a conditional barrier, so its time doubles with every
 * branch that leads to one. It also miscompiles a barrier under a branch, if that is in a loop or work-items can part behind it (see `pocl.ts`,
 * and PoCL's bugs 205 and 553).
 */

import { limits, tally } from "../../base/limits.js";
import { markersOf, reachableFunctions } from "../../planner/graph.js";
import { idFunction, markerKind } from "./built-ins.js";
import type { Mention } from "./read.js";
import type { Block, Flow, Spot } from "./spots.js";
import type { Uniformity } from "./uniformity.js";

/** Up to 16 copies of the kernel's end. */
const maxBranches = 4;

/** The branches on which a place depends, once all calls are inlined. */
interface Controls {
  /** Each as the offsets of the calls that lead to it, and its own number. */
  readonly branches: readonly string[];
  readonly isInLoop: boolean;
  /** One of them is neither a loop's own test, nor a branch outside loops that leads only to straight code. */
  readonly forks: boolean;
}

type Chain = Controls & { readonly calls: string };

export class BranchBudget {
  private readonly spent = new Set<string>();
  private readonly chains = new Map<Flow, Chain[]>();
  private readonly flows: Flow[];
  private readonly countChains = tally(limits.dependences);

  /** The kernel's own barriers come first, and then its named zones. `canTime` is false under recursion. */
  constructor(
    private readonly kernel: Flow,
    private readonly uniformity: Uniformity,
    canTime: (spot: Spot) => boolean,
  ) {
    this.flows = reachableFunctions([kernel]) as Flow[];
    for (const step of this.flows.flatMap(({ blocks }) => blocks.flatMap(({ steps }) => steps))) {
      if (step.kind !== "barrier" || !canTime(step.at)) continue;
      for (const { branches } of this.controlsOf(step.at))
        for (const branch of branches) this.spent.add(branch);
    }
    for (const { at } of this.flows.flatMap(markersOf)) if (canTime(at)) this.spend(at);
  }

  /** Admits a probe's barriers if it can. */
  spend(spot: Spot): boolean {
    const controls = this.controlsOf(spot);
    if (controls.some(({ forks }) => forks)) return false;
    const branches = controls.flatMap((control) => control.branches);
    if (branches.length > 0 && new Set([...this.spent, ...branches]).size > maxBranches) return false;
    for (const branch of branches) this.spent.add(branch);
    return true;
  }

  /** One for each chain of calls that leads there. */
  private controlsOf(spot: Spot): Chain[] {
    const { block } = spot;
    const all = this.uniformity.regionsOf(block.flow);
    const regions = block.flow.blocks
      .filter(({ successors }) => successors.length > 1)
      .map((branch) => [branch, all.after(branch)] as const);
    const isInLoop = (inner: Block) =>
      regions.some(([branch, region]) => region.has(branch) && region.has(inner));
    const own = regions
      .filter(([branch, region]) => region.has(block) || (spot.kind === "condition" && branch === block))
      .map(([branch, region]) => ({
        id: `${branch.outcome?.start}`,
        isFork: !branch.isLoopTest,
        isPlain:
          branch !== block && !isInLoop(branch) && [...region].every((inner) => this.isStraight(inner)),
      }));
    if (spot.kind === "call" && spot.isGuarded)
      own.push({ id: `?${spot.call.start}`, isFork: true, isPlain: false });
    if (spot.kind === "condition" && block.isLoopTest)
      own.push({ id: `?${spot.range.start}`, isFork: true, isPlain: false });
    const chains = this.chainsTo(block.flow);
    // Where each function calls the next twice, their number doubles with every level.
    this.countChains(chains.reduce((sum, { branches }) => sum + 1 + branches.length + own.length, 0));
    return chains.map((outer) => ({
      calls: spot.kind === "call" ? `${outer.calls}${spot.call.start}/` : outer.calls,
      branches: [...outer.branches, ...own.map(({ id }) => outer.calls + id)],
      isInLoop: outer.isInLoop || isInLoop(block),
      forks: outer.forks || own.some(({ isFork, isPlain }) => isFork && (outer.isInLoop || !isPlain)),
    }));
  }

  /** Work-items cannot part in it, nor in a built-in function that it calls. */
  private isStraight(block: Block): boolean {
    const hasTests = block.work.some((work) => work.all("conditional_expression", "&&", "||").length > 0);
    const isPlainCall = ({ name }: Mention) => markerKind(name) || idFunction.test(name);
    return (
      block.successors.length < 2 && !hasTests && block.callsFrom(this.uniformity.program).every(isPlainCall)
    );
  }

  private chainsTo(flow: Flow): Chain[] {
    if (flow === this.kernel) return [{ calls: "", branches: [], isInLoop: false, forks: false }];
    const chains =
      this.chains.get(flow) ??
      this.flows
        .flatMap(({ blocks }) => blocks.flatMap(({ steps }) => steps))
        .flatMap((step) => (step.kind === "call" && step.callee === flow ? this.controlsOf(step.at) : []));
    this.chains.set(flow, chains);
    return chains;
  }
}
