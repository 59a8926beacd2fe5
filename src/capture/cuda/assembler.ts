/**
 * Matches the runs that `runs.ts` finds in the records with the launches that the shim saw.
 *
 * The host cannot learn a launch's `%gridid`, so the launches of one kernel and grid take its runs in order. A wrong
 * match could only swap two such launches: each still has the records of one run.
 *
 * The shim works in rounds. It ends one only when every launch that wrote in it has finished, and has announced those.
 * So a run is whole a round after its first record came, and a launch meets its run within two rounds.
 */

import { listAt } from "../../lists.js";
import { slotWords } from "../../probes/layout.js";
import type { Assembled, Assembler, Extent } from "../assembler.js";
import type { FieldReader } from "../protocol.js";
import { type Run, RunFinder, withWarpCount } from "./runs.js";

interface Seen<Launch> {
  readonly launch: Launch;
  readonly round: number;
  /** Counts the program's calls in this context. */
  readonly sequence: number;
  readonly submittedAt: bigint;
  /** In a block, or 0 if unknown. */
  readonly warps: number;
  readonly hasProbes: boolean;
  readonly isReplay: boolean;
  /** Launches that were meant to be idle may have written records beside it. */
  readonly isContested: boolean;
}

const warpThreads = 32;
const roundsToMeet = 2;

/** While one kernel runs for ever no round ends, and the launches beside it must not fill our memory. */
const maxWaiting = 1 << 18;

/** The launch of a graph that may run the kernel in a conditional node, any number of times. */
const isConditional = ({ launch }: Seen<Extent>) => launch.grid[0] === 0;
const keyOf = ({ kernel, grid }: Pick<Extent, "kernel" | "grid">) => `${kernel} ${grid}`;

export class CudaAssembler<Launch extends Extent> implements Assembler<Launch> {
  private readonly finder = new RunFinder();
  private seen: Seen<Launch>[] = [];
  private round = 0;
  private lastOverflow = -Infinity;
  private strays = 0;
  private givenUp = 0;

  get unmatched(): number {
    return this.finder.orphans + this.strays;
  }

  get waiting(): number {
    return this.givenUp + this.seen.filter((seen) => seen.launch.isWanted && !isConditional(seen)).length;
  }

  announce(launch: Launch, rest: FieldReader): void {
    const seen = {
      launch,
      round: this.round,
      sequence: Number(rest.long()),
      submittedAt: rest.long(),
      warps: Math.ceil(rest.word() / warpThreads),
      hasProbes: rest.flag(),
      isReplay: rest.flag(),
      isContested: rest.flag(),
    };
    if (this.seen.length < maxWaiting) this.seen.push(seen);
    else if (launch.isWanted) this.givenUp++;
  }

  receive(_position: number, slots: Uint8Array): void {
    this.finder.add(slots);
  }

  *release(_position: number, rest: FieldReader): Generator<Assembled<Launch>> {
    const [isQuiet, hasOverflowed] = [rest.flag(), rest.flag()];
    if (hasOverflowed) this.lastOverflow = this.round;
    const replayed = this.seen.filter(({ isReplay }) => isReplay).map(({ launch }) => launch);
    // With records missing, the start of one replay and the end of the next can have no warp in common.
    const gapless = new Set(
      replayed.filter(({ everyGroup }) => everyGroup === 1).map(({ kernel }) => kernel),
    );
    const runs = this.finder.takeRuns(isQuiet, (kernel) => this.mayLackRecords && gapless.has(kernel));
    const zones = this.finder.takeZones(runs, isQuiet);
    const matches = this.match(runs, new Set(replayed.map(({ kernel }) => kernel)));

    const waiting = [];
    for (const seen of this.seen) {
      const own = matches.get(seen) ?? [];
      for (const run of own) yield this.assemble(seen, run, zones.get(run));
      if (own.length > 0 && !isConditional(seen)) continue;
      if (seen.hasProbes && !isQuiet && this.round < seen.round + roundsToMeet) waiting.push(seen);
      else if (!isConditional(seen)) yield this.assemble(seen);
    }
    this.seen = waiting;
    this.round++;
  }

  /** Without an overflow, a missing warp was never started: a block can cancel others. */
  private get mayLackRecords(): boolean {
    return this.round <= this.lastOverflow + roundsToMeet + 1;
  }

  private match(runs: readonly Run[], replayed: ReadonlySet<number>): Map<Seen<Launch>, Run[]> {
    this.seen.sort((a, b) => a.sequence - b.sequence);
    const queues = new Map<string, Seen<Launch>[]>();
    for (const seen of this.seen.toReversed().filter(({ hasProbes }) => hasProbes)) {
      listAt(queues, keyOf(seen.launch)).push(seen);
    }
    // `%gridid` counts launches as they are submitted, but for those of graphs.
    const inOrder = (a: Run, b: Run) =>
      a.kernel - b.kernel || (replayed.has(a.kernel) ? Number(a.entry - b.entry) : (a.gridId - b.gridId) | 0);
    const matches = new Map<Seen<Launch>, Run[]>();
    for (const run of runs.toSorted(inOrder)) {
      const queue = queues.get(keyOf(run)) ?? [];
      const next = queue.at(-1);
      // An idle launch whose probes came on halfway.
      const isStray =
        next?.isContested && !this.mayLackRecords && run.streamCount < expectedStreams(next, run);
      const owner = isStray
        ? undefined
        : (queue.pop() ?? queues.get(keyOf({ ...run, grid: [0, 0, 0] }))?.at(-1));
      if (owner) listAt(matches, owner).push(run);
      else this.strays += run.streamCount;
    }
    return matches;
  }

  private assemble(seen: Seen<Launch>, run?: Run, zones: Uint32Array = new Uint32Array()): Assembled<Launch> {
    const { launch, submittedAt, hasProbes, isReplay, isContested } = seen;
    const streams = run ? withWarpCount(run, Math.max(seen.warps, run.warps)) : new Uint32Array();
    const found = streams.length / (launch.streamSlots * slotWords);
    // A launch that ran has a warp, so one with no record has lost them, whatever the reason.
    const isShort = hasProbes && (this.mayLackRecords || isContested || !run);
    const dropped = isShort ? Math.max(expectedStreams(seen, run) - found, 0) : 0;
    const [x, y, z] = (run ?? launch).grid;
    return {
      launch,
      records: { streams, zones },
      isAmbiguous: isContested,
      found: { grid: [x, y, z], dropped, ...(isReplay && { inferred: true }) },
      submittedAt,
    };
  }
}

function expectedStreams({ launch, warps }: Seen<Extent>, run: Run | undefined): number {
  const [x, y, z] = (run ?? launch).grid;
  return Math.ceil((x * y * z) / launch.everyGroup) * Math.max(warps, run?.warps ?? 1);
}
