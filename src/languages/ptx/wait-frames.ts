/**
 * The callers of the waits whose `.loc` leaves them open.
 *
 * Such a wait is either the first from its call, or a copy that unrolling made. A copy repeats its original's
 * neighbours: the lines before it whose callers are certain, those after it, and the wait before it. Where they
 * disagree, the waits in question are not told apart. A wait on a helper's line is less useful than one on its
 * caller's, but one on the wrong caller's is false.
 */

import { grouped } from "../../base/lists.js";
import { type Call, chainOf, type Frame, frameIn, type Run, unmetAmong } from "./frames.js";

/** Waits with no certain line between them, and the certain lines on either side, the nearest first. */
interface Gap {
  readonly before: readonly Frame[];
  readonly waits: Run[];
  readonly after: Frame[];
}

/** Some lines, and how a wait stands to them. */
interface Side {
  readonly lines: readonly Frame[];
  readonly how: string;
}

/** An optimiser drops some of a copy's lines, and adds a few. */
const mostNeighbours = 8;

/** For each of the runs that wait, the frames from which it may come. Runs that may be copies share one set. */
export function framesOfWaits(runs: readonly Run[], waiting: ReadonlySet<Run>): Map<Run, ReadonlySet<Frame>> {
  const history = new History();
  for (const gap of gapsOf(runs, waiting)) for (const number of gap.waits.keys()) history.add(gap, number);
  return new Map([...history.chosen].map(([run, frame]) => [run, history.alike.get(frame) ?? new Set()]));
}

function gapsOf(runs: readonly Run[], waiting: ReadonlySet<Run>): Gap[] {
  const gaps: Gap[] = [];
  let certain: Frame[] = [];
  for (const [index, run] of runs.entries()) {
    // A run without statements only spells out the chain of the next.
    const isEmpty = runs[index + 1]?.start === run.start + 1;
    if (waiting.has(run)) {
      if (certain.length > 0 || gaps.length === 0)
        gaps.push({ before: certain.slice(-mostNeighbours).reverse(), waits: [], after: [] });
      gaps.at(-1)?.waits.push(run);
      certain = [];
    } else if (run.frame && !run.rivals && !isEmpty && certain.push(run.frame) <= mostNeighbours)
      gaps.at(-1)?.after.push(run.frame);
  }
  return gaps;
}

/** The waits so far. */
class History {
  readonly chosen = new Map<Run, Frame>();
  readonly alike = new Map<Frame, Set<Frame>>();
  /** The latest wait that stood by a line, by how it stood. */
  private readonly beside = new Map<Frame, Map<string, Frame>>();
  private previous: Frame[] = [];

  add(gap: Gap, number: number): void {
    const run = gap.waits[number];
    const { frame } = run;
    if (!frame) return;
    const sides = [
      { lines: gap.before, how: `${frame.position} +${number}` },
      { lines: gap.after, how: `${frame.position} -${gap.waits.length - number}` },
      ...this.previous.map((wait) => ({ lines: [wait], how: frame.position })),
    ];
    const [likeliest, ...others] = this.originalsOf(frame, gap, number, sides);
    const chosen = likeliest ?? frame;
    this.unite(chosen, others);
    this.chosen.set(run, chosen);
    for (const { lines, how } of sides)
      for (const line of lines) this.beside.set(line, (this.beside.get(line) ?? new Map()).set(how, chosen));
    this.previous = [...(this.alike.get(chosen) ?? [])].slice(0, mostNeighbours);
  }

  /** The frames from which a wait may come. None, if its own is all that is known. */
  private originalsOf(frame: Frame, gap: Gap, number: number, sides: readonly Side[]): Frame[] {
    const { rivals, block } = gap.waits[number];
    if (!rivals && frame.caller) return [];
    const votes = this.votesOn(frame, rivals ?? [], block, sides);
    if (rivals)
      return votes.length > 0
        ? withoutStrays(votes, gap.before[0])
        : this.nearest(frame, rivals, gap, number);
    // From a cubin, a wait may come with no callers at all. It could be from anywhere, so every side must agree.
    return votes.length === sides.length && new Set(votes).size === 1 ? votes : [];
  }

  /** A call that has just been named and has no such wait yet needs no second opinion. */
  private votesOn(frame: Frame, rivals: readonly Call[], block: number, sides: readonly Side[]): Frame[] {
    const unmet = unmetAmong(rivals, block, (call) => this.alike.has(frameIn(call, frame)));
    const first = unmet ? [frameIn(unmet.frame, frame)] : [];
    if (unmet?.block === block) return first;
    const fits = ({ caller }: Frame) => !frame.caller || caller?.position === frame.caller.position;
    const repeated = sides.flatMap(
      ({ lines, how }) => lines.flatMap((line) => this.beside.get(line)?.get(how) ?? []).find(fits) ?? [],
    );
    // nvcc sometimes puts a line into the wrong call, so one neighbour alone does not rule out the latest call.
    const isLone = rivals.length > 0 && !unmet && repeated.length === 1;
    return [...first, ...repeated, ...(isLone ? [frame] : [])];
  }

  /** With no neighbour in common: the waits right before it, or else those in the same helper as its neighbours. */
  private nearest(
    frame: Frame,
    rivals: readonly Call[],
    { before, waits, after }: Gap,
    number: number,
  ): Frame[] {
    const inGap = waits.slice(Math.max(number - rivals.length, 0), number).map((run) => this.chosen.get(run));
    const near = new Set([before[0], after[0]].flatMap(chainOf));
    return best(
      rivals.map((call) => frameIn(call.frame, frame)),
      (rival) =>
        inGap.includes(rival) ? Infinity : (chainOf(rival).find((call) => near.has(call))?.depth ?? -1),
    );
  }

  private unite(first: Frame, others: readonly Frame[]): void {
    const united = this.alike.get(first) ?? new Set();
    for (const frame of [first, ...others]) {
      if (united.has(frame)) continue;
      for (const member of this.alike.get(frame) ?? [frame]) this.alike.set(member, united.add(member));
    }
  }
}

/** A line such as a loop's test may stand by several waits. Its vote yields to a majority in the call that is under way. */
function withoutStrays(votes: Frame[], before: Frame | undefined): Frame[] {
  const most = best(votes, (vote) => votes.filter((other) => other === vote).length);
  const call = before?.caller;
  return call && most.every((vote) => chainOf(vote).includes(call)) ? most : votes;
}

/** All that have the highest score. */
function best(frames: readonly Frame[], scoreOf: (frame: Frame) => number): Frame[] {
  const byScore = grouped(frames, scoreOf);
  return byScore.get(Math.max(...byScore.keys())) ?? [];
}
