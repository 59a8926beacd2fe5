/**
 * A PTX function as the planner sees it.
 *
 * PTX says nothing of where lanes rejoin, so loops begin and end on edges. A wait for an mbarrier is a loop
 * that polls, in whatever shape; it becomes a single block with one barrier.
 */

import type { Place } from "../../base/diagnostic.js";
import { extend } from "../../base/lists.js";
import type { Awaited, Barrier, FlowBlock, FlowFunction, Point, Step } from "../../planner/graph.js";
import { type Loop, LoopNest } from "../../planner/loops.js";
import type { Probe } from "../../planner/timers.js";
import { type Block, type Blocks, blocksOf, type Edge, type Spot } from "./blocks.js";
import { Divergence } from "./divergence.js";
import { type Run, runsOf } from "./frames.js";
import { callPartsOf, isIdle, isMbarrierWait } from "./instructions.js";
import { type CallGraph, functionName, nameOf } from "./kernels.js";
import { placesOf } from "./lines.js";
import type { PtxMarker } from "./markers.js";
import type { PtxFunction } from "./module.js";
import type { Role } from "./roles.js";
import { placesOfWaits, type Wait } from "./wait-places.js";
import { stepsOf } from "./zones.js";

/** What the planner takes for one place may be several spots. */
export interface At {
  spots: readonly Spot[];
  /** At a block's exit: the spot of each way on. */
  ways?: readonly Spot[];
  /** At a loop's header: the edges from outside. */
  entrances?: readonly Spot[];
  /** A visit that is open here may never end, since a function that is called in it can end the thread. */
  mayNeverEnd?: boolean;
  /** At a marker, whose one spot is just before it. */
  marker?: PtxMarker;
}

type MutableBlock = { -readonly [Key in keyof FlowBlock<At>]: FlowBlock<At>[Key] };

const mbarrierWait = { label: "mbarrier wait" };

/** `mbarrier.test_wait` returns at once, so it is a wait only in a loop. */
const waits: Partial<Record<Role, { label: string; awaits?: Awaited }>> = {
  barrier: { label: "barrier" },
  "copy-wait": { label: "copy wait", awaits: "copies" },
  "mma-wait": { label: "wgmma wait", awaits: "tensor-cores" },
  "tensor-load-wait": { label: "tcgen05 load wait", awaits: "tensor-memory" },
  "tensor-store-wait": { label: "tcgen05 store wait", awaits: "tensor-memory" },
  "tensor-allocation": { label: "tcgen05 alloc wait", awaits: "other-groups" },
  "grid-wait": { label: "grid dependency wait", awaits: "earlier-kernel" },
  "mbarrier-try": mbarrierWait,
};

/** Where a probe goes. Each way into a loop can take code, so none has to be passed on every turn. */
export function spotsOf({
  at,
  ways,
  action,
}: Point<At> & Partial<Pick<Probe<At>, "action">>): readonly Spot[] {
  if (action === "begin-once") return at.entrances ?? [];
  return ways ? ways.flatMap((way) => at.ways?.[way] ?? []) : at.spots;
}

/** Builds each function's graph once for all of a module's kernels. */
export class ModuleFlow {
  private readonly blocks = new Map<PtxFunction, Blocks>();
  private readonly flows = new Map<PtxFunction, FlowFunction<At>>();
  private readonly unbuilt = new Map<PtxFunction, FlowFunction<At>>();

  private readonly divergences = new Map<PtxFunction, Divergence>();
  /** The blocks of each loop that has one way in, by the spot on that way. */
  readonly loops = new Map<Spot, ReadonlySet<Block>>();

  constructor(readonly calls: CallGraph) {}

  divergenceOf(source: PtxFunction): Divergence {
    const divergence = this.divergences.get(source) ?? new Divergence(source, this.blocksOf(source).blocks);
    this.divergences.set(source, divergence);
    return divergence;
  }

  blocksOf(source: PtxFunction): Blocks {
    const found = this.blocks.get(source) ?? blocksOf(source);
    this.blocks.set(source, found);
    return found;
  }

  /** Whether a spot lies between a branch and an earlier label to which it leads. */
  isRepeated({ function: source, index }: Spot): boolean {
    const spansIt = ({ spot, to }: Edge) => to !== undefined && to.start < index && index <= spot.index;
    return this.blocksOf(source).blocks.some(({ edges }) => edges.some(spansIt));
  }

  /** The spots before the function's calls that may end the thread. */
  fatalCallsOf(source: PtxFunction): Spot[] {
    const steps = this.flowOf(source).blocks.flatMap((block) => block.steps);
    return steps.flatMap(({ at }) => (at.mayNeverEnd ? at.spots : []));
  }

  flowOf(source: PtxFunction): FlowFunction<At> {
    const flow = this.promisedFlowOf(source);
    // Building one promises those of its callees. Recursion would go as deep as the calls.
    try {
      for (const [next, empty] of this.unbuilt) new FlowBuilder(this, next, empty).build();
    } catch (error) {
      // The next kernel must not meet a graph that is half built.
      for (const unfinished of this.unbuilt.keys()) this.flows.delete(unfinished);
      throw error;
    } finally {
      this.unbuilt.clear();
    }
    return flow;
  }

  /** It has its blocks by the time that `flowOf` returns. */
  promisedFlowOf(source: PtxFunction): FlowFunction<At> {
    const known = this.flows.get(source);
    if (known) return known;
    const flow = { name: functionName(source), blocks: [] };
    this.flows.set(source, flow);
    this.unbuilt.set(source, flow);
    return flow;
  }
}

class FlowBuilder {
  private readonly runs: Run[];
  private readonly places: Place[];
  private readonly waits = new Map<Step<At>, Wait>();
  private readonly sources = new Map<FlowBlock<At>, Block>();
  /** The blocks with a call that may end the thread. */
  private readonly fatal = new Set<FlowBlock<At>>();

  constructor(
    private readonly module: ModuleFlow,
    private readonly source: PtxFunction,
    private readonly flow: FlowFunction<At>,
  ) {
    this.runs = runsOf(module.calls.module, source);
    this.places = placesOf(module.calls.module, source, this.runs);
  }

  build(): void {
    const { flow } = this;
    const made = new Map(this.module.blocksOf(this.source).blocks.map((block) => [block, this.add(block)]));
    for (const [{ edges }, block] of made) {
      for (const { to, spot } of edges) block.successors.push((to && made.get(to)) ?? this.addEnd(spot));
    }
    const nest = new LoopNest(flow);
    const predecessors = new Map(flow.blocks.map((block): [FlowBlock<At>, FlowBlock<At>[]] => [block, []]));
    for (const from of flow.blocks)
      for (const to of new Set(from.successors)) predecessors.get(to)?.push(from);

    const latches: number[] = [];
    const polls = [...nest.loops.values()].flatMap((loop) => {
      const members = new Set([loop.header]);
      for (const member of members)
        for (const next of member.successors) if (nest.contains(loop, next)) members.add(next);
      this.describe(loop, members, predecessors.get(loop.header) ?? []);
      const wait = this.waitIn(members, nest);
      if (wait !== undefined) return [{ header: loop.header, members, wait }];
      const latch = predecessors.get(loop.header)?.findLast((from) => members.has(from));
      latches.push(((latch && this.sources.get(latch))?.end ?? 0) - 1);
      return [];
    });
    for (const { header, members, wait } of polls) this.collapse(header, members, wait);
    this.placeWaits(latches);
  }

  /** Moves each wait that was inlined to its caller's line. */
  private placeWaits(latches: readonly number[]): void {
    const steps = this.flow.blocks.flatMap((block) => block.steps);
    const waits = steps.flatMap((step) => this.waits.get(step) ?? []);
    if (waits.length === 0) return;
    const places = placesOfWaits(this.source, this.runs, waits, latches);
    for (const step of steps) Object.assign(step, places.get(this.waits.get(step)?.index ?? -1));
  }

  private waitAt(
    index: number,
    wait: Omit<Barrier<At>, "kind"> & { label: string },
    isPeek: boolean,
  ): Step<At> {
    const step = { kind: "barrier", ...wait } as const;
    this.waits.set(step, { index, label: wait.label, isPeek });
    return step;
  }

  private add(block: Block): FlowBlock<At> {
    const { body } = this.source;
    const { start, end, edges } = block;
    let first = start;
    while (first < Math.min(end, body.length - 1) && body[first].kind !== "instruction") first++;
    const added = this.addBlock([this.gap(first)], this.places[end - 1]);
    setWays(added, edges);
    this.sources.set(added, block);
    for (let index = start; index < end; index++) {
      const { role, marker } = body[index];
      const wait = role && waits[role];
      if (role === "call") added.steps.push(this.callAt(index, block, added));
      else if (marker) added.steps.push(...this.markerAt(index, marker));
      else if (wait)
        added.steps.push(
          this.waitAt(index, { ...wait, ...this.around(index, index, index) }, wait === mbarrierWait),
        );
    }
    return added;
  }

  private markerAt(index: number, marker: PtxMarker): Step<At>[] {
    const at = { spots: [this.gap(index)], marker };
    return stepsOf<At>(this.module.calls.module, marker, this.places[index], at);
  }

  /** Stands for an edge on which lanes leave the function. */
  private addEnd(spot: Spot): FlowBlock<At> {
    return this.addBlock([spot], this.places[spot.index]);
  }

  private addBlock(spots: Spot[], place: Place): FlowBlock<At> {
    const successors: FlowBlock<At>[] = [];
    const block = {
      steps: [],
      successors,
      destinations: successors,
      entry: { spots },
      exit: { spots },
      place,
    };
    this.flow.blocks.push(block);
    return block;
  }

  /** Nothing may come between a call and the stores of its arguments or the loads of its result. */
  private callAt(index: number, { start, end }: Block, block: FlowBlock<At>): Step<At> {
    const { body } = this.source;
    let [first, last] = [index, index];
    for (let at = index - 1; at >= start && body[at].role === undefined; at--) {
      if (body[at].name.startsWith("st.param")) first = at;
      else if (body[at].kind === "brace") break;
    }
    for (let at = index + 1; at < end && body[at].kind !== "brace"; at++) {
      if (body[at].name.startsWith("ld.param")) last = at;
      else if (body[at].kind === "instruction") break;
    }
    const { callee, isIndirect } = callPartsOf(body[index]);
    const { calls } = this.module;
    const defined = isIndirect ? undefined : calls.module.bySymbol.get(callee);
    const operation = this.around(index, first, last);
    if (defined && calls.mayExit(defined)) {
      operation.at.mayNeverEnd = true;
      this.fatal.add(block);
    }
    const unknown = { name: isIndirect ? "(*pointer)" : nameOf(callee), blocks: [] };
    return { kind: "call", callee: defined ? this.module.promisedFlowOf(defined) : unknown, ...operation };
  }

  private around(index: number, first: number, last: number): { place: Place; at: At; after: At } {
    const [before, after]: Spot[] = this.source.body[index].guard
      ? (["before", "after"] as const).map((guarded) => ({ ...this.gap(index), guarded }))
      : [this.gap(first), this.gap(last + 1)];
    return { place: this.places[index], at: { spots: [before] }, after: { spots: [after] } };
  }

  private gap(index: number): Spot {
    return { function: this.source, index };
  }

  private describe(loop: Loop<At>, members: Set<FlowBlock<At>>, predecessors: FlowBlock<At>[]): void {
    const header: MutableBlock = loop.header;
    const outside = predecessors.filter((from) => !members.has(from));
    header.entry.entrances = outside.flatMap((from) =>
      waysOf(from, (to) => to === header).map(({ spot }) => spot),
    );
    const blocks = new Set([...members].flatMap((member) => this.sources.get(member) ?? []));
    if (header.entry.entrances.length === 1) this.module.loops.set(header.entry.entrances[0], blocks);
    // Compilers move a loop's test to its end, so a branch in the header is mostly one of the body.
    const latch = predecessors.findLast((from) => members.has(from));
    if (latch?.place.line !== undefined) header.place = latch.place;
    if (![...members].some((member) => this.fatal.has(member))) return;
    header.entry.mayNeverEnd = true;
    if (loop.entrance) loop.entrance.exit.mayNeverEnd = true;
  }

  /** The statement for which a loop polls, if it does nothing else. */
  private waitIn(members: Set<FlowBlock<At>>, nest: LoopNest<At>): number | undefined {
    let wait: number | undefined;
    for (const [number, member] of [...members].entries()) {
      if (number > 0 && nest.loops.has(member)) return undefined;
      const { start = 0, end = 0 } = this.sources.get(member) ?? {};
      for (let index = start; index < end; index++) {
        if (!isIdle(this.source.body[index])) return undefined;
        if (isMbarrierWait(this.source.body[index])) wait ??= index;
      }
    }
    return wait;
  }

  private collapse(header: FlowBlock<At>, members: Set<FlowBlock<At>>, index: number): void {
    const { blocks } = this.flow;
    const exits = [...members].flatMap((member) => waysOf(member, (to) => !members.has(to)));
    header.entry.spots = header.entry.entrances ?? [];
    header.successors.length = 0;
    extend(
      header.successors,
      exits.map(({ to }) => to),
    );
    setWays(header, exits);
    const [at, after] = [{ spots: header.entry.spots }, { spots: header.exit.spots }];
    const wait = { ...mbarrierWait, place: this.places[index], at, after };
    header.steps.splice(0, Infinity, this.waitAt(index, wait, false));
    for (const member of members) if (member !== header) blocks.splice(blocks.indexOf(member), 1);
  }
}

function setWays({ exit }: FlowBlock<At>, edges: readonly { spot: Spot }[]): void {
  exit.spots = exit.ways = edges.map(({ spot }) => spot);
}

function waysOf({ successors, exit }: FlowBlock<At>, isMeant: (to: FlowBlock<At>) => boolean) {
  return (exit.ways ?? [])
    .map((spot, way) => ({ spot, to: successors[way] }))
    .filter(({ to }) => isMeant(to));
}
