/**
 * What probes cost on a device, measured with the probes themselves.
 *
 * A trial is a zone around a loop. The loops differ only in what each turn adds, so the difference between two
 * trials is the cost of that. A language writes the kernel, and a launcher runs it.
 */

import type { ProbeCost } from "../clocks/clock.js";
import { Stream } from "../records/layout.js";
import { kernelNode, type ZoneNode } from "./tree.js";

/** `together` and `apart` add a visit to an empty zone. `untaken` adds one in a branch that no lane takes. */
export const trials = ["bare", "together", "apart", "untaken"] as const;
export type Trial = (typeof trials)[number];

/** Few enough that most trials are not interrupted, and enough to average out a coarse clock. */
export const turnsPerTrial = 256;

export const loopNode = (trial: Trial) => 2 * trials.indexOf(trial);
export const visitedNode = (trial: Trial) => loopNode(trial) + 1;

export const trialNodes: readonly ZoneNode[] = trials.flatMap((trial) => [
  { site: 0, parent: kernelNode },
  { site: 0, parent: loopNode(trial) },
]);

/** From the stream records of several launches of the trials. The median drops those that were interrupted. */
export function costOf(streams: readonly Uint32Array[]): ProbeCost {
  const perTurn = (cyclesIn: (totalOf: (node: number) => number) => number) => {
    const all = streams.map((words) => cyclesIn((node) => words[Stream.counters + 2 * node + 1]));
    return Math.max(all.sort((a, b) => a - b)[all.length >> 1] / turnsPerTrial, 0);
  };
  const added = (trial: Trial) => perTurn((totalOf) => totalOf(loopNode(trial)) - totalOf(loopNode("bare")));
  const visit = (trial: Trial) => {
    const insideTicks = perTurn((totalOf) => totalOf(visitedNode(trial)));
    return { insideTicks, wholeTicks: Math.max(added(trial), insideTicks) };
  };
  return { together: visit("together"), apart: visit("apart"), untakenTicks: added("untaken") };
}
