/**
 * Why some launches on a CPU device took longer than others: they had more to do, or their threads waited for a core.
 *
 * By their times alone the two look alike. Their streams tell them apart: more work makes many of them live longer,
 * while a thread that loses its core holds up a single stream, or none. A kernel can have one slow stream of its own
 * or a few, but then they are the same ones again and again.
 */

import { grouped, listAt } from "../../base/lists.js";
import { Stream, streamWords } from "../../records/layout.js";
import type { LaunchTimes } from "../launch/launch.js";
import type { StreamPlaces } from "../launch/scan.js";
import { middle, totalOf } from "../numbers.js";
import { disturbedRatio } from "./estimate.js";

/** What one launch's streams show. */
export interface Effort {
  readonly span: number;
  /** The lives of all, with the longest few counted as the next. */
  readonly work: number;
  /** Whether those few aside, each is too short to have sat through a stall. Barriers make streams wait together. */
  readonly isDivided: boolean;
  /** The work-group and sub-group of the longest, and of those of the few that stand out with it. */
  readonly slowStreams: readonly string[];
}

/** Of a launch that took longer than the usual one. */
export interface Cause {
  /** Its work accounts for this many times the usual time. */
  readonly workRatio: number;
  /** The rest is waiting for a core. */
  readonly isStalled: boolean;
}

/** A short launch seldom loses its core more often. */
const mostStalls = 5;

/** A stall shows only among this many streams, one after another. */
const leastStreams = 3;

/** A core can be this much slower while another thread shares it, which looks just like more work. */
const coreSpeedRange = 2.5;

/** So many delays in one stream are no chance. */
const leastRepeats = 3;

export function placesFor(streams: number): StreamPlaces {
  const column = () => new Float64Array(streams);
  return { row: new Int32Array(streams), startTicks: column(), cycles: column(), ticksPerCycle: column() };
}

export function effortOf(
  span: number,
  { perCycle, zoneCounts }: LaunchTimes,
  { cycles }: StreamPlaces,
  records: Uint32Array,
): Effort | undefined {
  if (cycles.length < leastStreams) return undefined;
  const doubted = Math.min(mostStalls, cycles.length >> 1);
  const sorted = cycles.toSorted().reverse();
  const bound = Math.max(sorted[0] / 2, coreSpeedRange * sorted[doubted]);
  const slowLives = sorted.subarray(0, doubted).filter((life, place) => place === 0 || life > bound);
  const nameOf = (life: number) => {
    const at = cycles.indexOf(life) * streamWords(zoneCounts.length);
    return records.subarray(at + Stream.group, at + Stream.subGroup + 1).join();
  };
  return {
    span,
    work: perCycle * totalOf(sorted.fill(sorted[doubted], 0, doubted)),
    isDivided: perCycle * sorted[doubted] < span / leastStreams,
    slowStreams: [...new Set(Array.from(slowLives, nameOf))],
  };
}

/** `runs` has the launches of one kind of work, for each recording of a side. */
export function causesIn(runs: readonly (readonly Effort[])[]): [Effort, Cause][] {
  const causes = new Map(runs.flatMap(apparentCausesIn));
  const seemsStalled = (effort: Effort) => causes.get(effort)?.isStalled;
  const isInEveryRun = ({ slowStreams }: Effort, launch: number) =>
    runs.length > 1 &&
    slowStreams.some((stream) =>
      runs.every((run) => seemsStalled(run[launch]) && run[launch].slowStreams.includes(stream)),
    );
  const own = runs.flatMap((run) => [...inOneStream(run.filter(seemsStalled)), ...run.filter(isInEveryRun)]);
  for (const effort of own) causes.delete(effort);
  return [...causes];
}

function apparentCausesIn(run: readonly Effort[]): [Effort, Cause][] {
  // Most launches may have stalled, so the usual one is among the quickest.
  const usual = run.toSorted((a, b) => a.span - b.span)[Math.floor(run.length / 10)];
  const causeOf = ({ span, work, isDivided }: Effort): Cause => ({
    workRatio: isDivided && work > coreSpeedRange * usual.work ? work / usual.work : 1,
    isStalled: work - usual.work < (span - usual.span) / 2,
  });
  return run
    .filter(({ span }) => span > disturbedRatio * usual.span)
    .map((effort) => [effort, causeOf(effort)]);
}

/** Those with a slow stream that most others of about their length have too. */
function inOneStream(suspects: readonly Effort[]): Effort[] {
  return [...grouped(suspects, ({ span }) => Math.floor(Math.log2(span))).values()].flatMap((peers) => {
    const byStream = new Map<string, Effort[]>();
    for (const peer of peers) for (const stream of peer.slowStreams) listAt(byStream, stream).push(peer);
    return [...byStream.values()]
      .filter(({ length }) => length >= Math.max(leastRepeats, 0.75 * peers.length))
      .flat();
  });
}

/**
 * The times of one run's launches without their stalls. What more work accounts for is shared out among them all: it
 * so stays in the mean, and cannot be taken for noise.
 */
export function explained(times: readonly number[], causes: readonly (Cause | undefined)[]): number[] {
  const usual = middle(
    times.filter((_, launch) => !causes[launch]),
    Number,
  );
  const earned = times.map((time, launch) =>
    Math.max(Math.min(time, usual * (causes[launch]?.workRatio ?? 1)) - usual, 0),
  );
  const share = totalOf(earned) / times.length;
  return times.map(
    (time, launch) => share + (causes[launch]?.isStalled ? Math.min(time, usual) : time - earned[launch]),
  );
}
