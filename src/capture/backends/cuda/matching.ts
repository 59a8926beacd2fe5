/**
 * Decides which launch each run of records belongs to.
 *
 * The host cannot learn a launch's `%gridid`, so the launches of one kernel and grid, a queue, take its runs in order.
 * That is sound while they pair off. But a kernel's probes stay on between launches, and so they also write for
 * launches that the shim never saw, such as those from the device. Every run is still a true launch of its kernel. So
 * where a queue and its runs do not pair off, its runs are recorded as launches that nobody saw, with nothing that the
 * host knew of one. If some of them were not to be recorded, all are left out.
 */

import { listAt } from "../../../base/lists.js";
import { Certainty, Route } from "../../channel/messages/enumerations.js";
import type { Extent } from "../../launches/sorter.js";
import type { Run, RunStamp } from "./runs.js";

/** A launch that the shim has announced. */
export interface Seen<Launch extends Extent = Extent> {
  readonly launch: Launch;
  readonly round: number;
  /** Counts the program's calls in this context. */
  readonly sequence: number;
  readonly submittedAt: bigint | undefined;
  /** In a block, or 0 if unknown. */
  readonly warps: number;
  readonly hasProbes: boolean;
  readonly route: Route;
  readonly certainty: Certainty;
  /** Once it has been in a queue that did not pair off. */
  mixUp?: "anonymous" | "withheld";
}

export interface Match<Launch extends Extent> {
  readonly seen: Seen<Launch>;
  /** Absent if a later launch has shown that it has none. */
  readonly run: Run | undefined;
  /** The run is of a further launch, like that one. */
  readonly isExtra?: boolean;
  /** Only its place among the others speaks for it. */
  readonly isInferred?: boolean;
}

export interface Round {
  readonly number: number;
  /** Every run so far is among those given. */
  readonly isQuiet: boolean;
  readonly mayLackRecords: boolean;
  /** The runs that have begun to come, and are not among those given. */
  readonly pending: readonly RunStamp[];
}

/** What a round has of one kernel and grid. */
interface Queue<Launch extends Extent = Extent> {
  readonly launches: readonly Seen<Launch>[];
  readonly runs: readonly Run[];
  readonly pending: readonly RunStamp[];
  /** It may have launched the kernel any number of times. */
  readonly graph: Seen<Launch> | undefined;
}

/** The launch of a graph that may run the kernel any number of times: in a conditional node, or from the device. */
export const isConditional = ({ launch }: Seen) => launch.grid[0] === 0;

export function expectedStreams(
  { launch, warps }: Pick<Seen, "launch" | "warps">,
  run: Run | undefined,
): number {
  const [x, y, z] = (run ?? launch).grid;
  return Math.ceil((x * y * z) / launch.everyGroup) * Math.max(warps, run?.warps ?? 1);
}

const keyOf = ({ kernel, grid }: Pick<Extent, "kernel" | "grid">) => `${kernel} ${grid}`;
const isDirect = ({ route }: Seen) => route === Route.direct;
const recordsIn = (runs: readonly Run[]) => runs.reduce((sum, { streamCount }) => sum + streamCount, 0);
const byGridId = (a: Run, b: Run) => (a.gridId - b.gridId) | 0;
const byEntry = (a: Run, b: Run) => Number(a.entry - b.entry);

export class Matcher<Launch extends Extent> {
  /** Records of runs that were given to no launch. */
  strays = 0;
  /** By kernel, as a pattern for the launches that nobody saw. */
  private readonly latest = new Map<number, Seen<Launch>>();
  /** By how much `%gridid` leads the shim's count of calls. NaN once that has been seen to vary. */
  private lead: number | undefined;

  /** With `isChoosing`, the user wants only some of a kernel's launches. */
  constructor(private readonly isChoosing: boolean) {}

  /** `waiting` is in the order of submission. */
  match(waiting: readonly Seen<Launch>[], runs: readonly Run[], round: Round): Match<Launch>[] {
    const probed = waiting.filter(({ hasProbes }) => hasProbes);
    for (const seen of probed) if (seen.launch.isWanted) this.latest.set(seen.launch.kernel, seen);
    const [launches, pending] = [
      grouped(probed, ({ launch }) => launch),
      grouped(round.pending, (stamp) => stamp),
    ];
    const matches = [...grouped(runs, (run) => run)].flatMap(([key, alike]) => {
      const graph = launches.get(keyOf({ ...alike[0], grid: [0, 0, 0] }))?.[0];
      return this.matchQueue(
        { launches: launches.get(key) ?? [], runs: alike, pending: pending.get(key) ?? [], graph },
        round,
      );
    });
    this.strays += recordsIn(runs) - recordsIn(matches.flatMap(({ run }) => run ?? []));
    return matches;
  }

  private matchQueue(queue: Queue<Launch>, round: Round): Match<Launch>[] {
    const { launches, graph } = queue;
    const pattern = graph ?? launches.at(-1) ?? this.latest.get(queue.runs[0].kernel);
    if (!pattern) return [];
    // A run is given a round after its first record, and its launch had been announced by then.
    const due = launches.filter((seen) => round.isQuiet || seen.round < round.number);
    const { runs, hasExtras } = sift(queue, due, pattern.launch, round);
    if (hasExtras || isMixedUp(launches, runs, round)) {
      const mixUp = this.mixUpOf(launches, graph);
      for (const seen of launches) seen.mixUp = mixUp;
      const ordered = runs.toSorted(byEntry);
      const extras = hasExtras && mixUp === "anonymous" ? ordered.slice(due.length) : [];
      return [
        ...pairOff(due, ordered, true),
        ...extras.map((run) => ({ seen: pattern, run, isExtra: true })),
      ];
    }

    const ordered = inOrderOfStart(due, runs);
    if (ordered.length > 0 && due.every(isDirect)) {
      const counted = round.mayLackRecords && this.matchByCount(due, queue.pending, ordered);
      if (counted) return counted;
      if (this.lead === undefined || !round.mayLackRecords) this.noteLead(due[0], ordered[0]);
    }
    const hasGaps = round.mayLackRecords && runs.length < due.length;
    return pairOff(due, ordered, hasGaps || due.some(({ route }) => route === Route.graph));
  }

  private mixUpOf(queue: readonly Seen[], graph: Seen | undefined): Seen["mixUp"] {
    const areExtrasWanted = graph ? graph.launch.isWanted : !this.isChoosing;
    const areAllWanted = queue.every(({ launch, mixUp }) => launch.isWanted && mixUp !== "withheld");
    return areAllWanted && areExtrasWanted ? "anonymous" : "withheld";
  }

  private noteLead({ sequence }: Seen, { gridId }: Run): void {
    const lead = (gridId - sequence) >>> 0;
    this.lead = (this.lead ?? lead) === lead ? lead : Number.NaN;
  }

  /** A launch that met a full buffer has no run. Where `%gridid` has kept step with the calls, it tells which did. */
  private matchByCount(
    due: readonly Seen<Launch>[],
    pending: readonly RunStamp[],
    runs: readonly Run[],
  ): Match<Launch>[] | undefined {
    const { lead = Number.NaN } = this;
    const left = new Map(runs.map((run) => [run.gridId, run]));
    if (Number.isNaN(lead) || left.size < runs.length) return undefined;
    const toCome = new Set(pending.map(({ gridId }) => gridId));
    const matches = [];
    for (const seen of due) {
      const gridId = (seen.sequence + lead) >>> 0;
      if (left.size > 0 && !toCome.has(gridId)) matches.push({ seen, run: left.get(gridId) });
      left.delete(gridId);
    }
    return left.size === 0 ? matches : undefined;
  }
}

function grouped<Item>(items: readonly Item[], stampOf: (item: Item) => Pick<Extent, "kernel" | "grid">) {
  const groups = new Map<string, Item[]>();
  for (const item of items) listAt(groups, keyOf(stampOf(item))).push(item);
  return groups;
}

function pairOff<Launch extends Extent>(
  due: readonly Seen<Launch>[],
  runs: readonly Run[],
  isInferred: boolean,
): Match<Launch>[] {
  return due.slice(0, runs.length).map((seen, at) => ({ seen, run: runs[at], isInferred }));
}

/**
 * Leaves out the fragments that are no launch's: probes may come on halfway through an idle launch, and no round
 * waits for one that nobody saw. `hasExtras`: what remains is more than the launches can account for.
 */
function sift({ launches, runs, pending, graph }: Queue, due: readonly Seen[], launch: Extent, round: Round) {
  const whole = graph
    ? runs
    : runs.filter((run) => run.streamCount === expectedStreams({ launch, warps: 0 }, run));
  const isSure = launches.every(({ certainty }) => certainty === Certainty.sure);
  const hasExtras = whole.length > due.length || (isSure && whole.length + pending.length > launches.length);
  const hasFragments = (runs.length > due.length || !isSure) && (hasExtras || !round.mayLackRecords);
  return { runs: hasFragments ? whole : runs, hasExtras };
}

/** Whether a launch of the queue may have no run, and so take another's. A guest's must never be taken. */
function isMixedUp(queue: readonly Seen[], runs: readonly Run[], round: Round): boolean {
  const mayLackRuns = round.mayLackRecords || (round.isQuiet && runs.length < queue.length);
  return queue.some(
    ({ mixUp, certainty, route }) =>
      mixUp || certainty === Certainty.doubtful || (route === Route.guest && mayLackRuns),
  );
}

/**
 * Replays repeat `%gridid`, and another context may have a count of its own. It still orders the direct launches
 * between those, which need not start in the order of their submission.
 */
function inOrderOfStart(queue: readonly Seen[], runs: readonly Run[]): Run[] {
  if (queue.every(isDirect)) return runs.toSorted(byGridId);
  const stretches: Run[][] = [];
  const isInStretch = (seen: Seen | undefined) => seen && isDirect(seen);
  for (const [at, run] of runs.toSorted(byEntry).entries()) {
    if (!isInStretch(queue[at]) || !isInStretch(queue[at - 1])) stretches.push([]);
    stretches[stretches.length - 1].push(run);
  }
  return stretches.flatMap((stretch) => stretch.sort(byGridId));
}
