/**
 * The sites of an OpenCL kernel that its work-items may not pass together, called *parted*. One work-item cannot time
 * those for the others, so they get other probes.
 *
 * On a GPU, the lowest lane that is there times the visit.
 *
 * On a CPU, each work-item reads the clock, with no barrier. One thread runs the whole group, so the work-item takes
 * the time since any of them last read it, and adds that to a clock of its own. Every moment is so counted once,
 * whether the runtime runs work-items one after another, in vectors or in turns. A site's total is the sum of its
 * *pieces* on those clocks. Between two barriers, the group's Nth visit is made of the Nth piece of each work-item.
 *
 * A barrier or a sub-group's function may hand the thread to a work-item that is in other sites. So one *pauses* before
 * it: it takes its time there, unless it has begun and ended nothing since the last barrier.
 *
 * Such probes would be right for every site. But they cost each work-item two readings a visit, which is many times
 * what barriers cost it, and they keep PoCL from vectorising.
 */

import { type Diagnostic, KclockError } from "../../base/diagnostic.js";
import type { Point } from "../../planner/graph.js";
import type { Plan } from "../../planner/plan.js";
import { listSites, type Site } from "../../planner/sites.js";
import type { Timer } from "../../planner/timers.js";
import { kernelNode } from "../../planner/tree.js";
import { wideStreamSlots } from "../../records/launch-buffer.js";
import type { OpenclSites, ProgramSettings } from "./program.js";

export interface OpenclPlan<At> extends Plan<At>, OpenclSites {}

export const isParted = ({ parted }: OpenclPlan<unknown>, { nodes }: Timer) => parted.has(nodes[0]);

/** Whether one work-item times some site for the whole stream. On a CPU that takes barriers. */
export const hasLeader = ({ parted, nodes }: OpenclPlan<unknown>) => parted.size < nodes.length;

/** Whether each work-item times some site itself. */
export const hasPieces = ({ stream }: ProgramSettings, { parted }: OpenclPlan<unknown>) =>
  stream === "work_group" && parted.size > 0;

export function withPartedSites<At>(
  plan: Plan<At>,
  { stream, electsLanes }: ProgramSettings,
  isTogether: (point: Point<At>) => boolean,
): OpenclPlan<At> {
  const { nodes, notes } = plan;
  const isCpu = stream === "work_group";
  const found = isCpu ? sitesApart(plan, isTogether) : sitesApartOrAll(plan, isTogether);
  if (isCpu) addInnerSites(plan, found);
  const sites = plan.sites.filter((_, site) => found.has(site));
  const parted = new Set(
    isCpu || electsLanes ? [...nodes.keys()].filter((at) => found.has(nodes[at].site)) : [],
  );
  const note = isCpu ? describeCost : electsLanes ? undefined : describeLoss;
  return {
    ...plan,
    parted,
    slots: wideStreamSlots(nodes.length, isCpu && parted.size > 0),
    notes: note && sites.length > 0 ? [...notes, note(sites)] : notes,
  };
}

function sitesApart<At>({ probes, nodes }: Plan<At>, isTogether: (point: Point<At>) => boolean): Set<number> {
  const found = new Set<number>();
  for (const probe of probes) {
    const { site } = nodes[probe.timer.nodes[0]];
    if (!found.has(site) && !isTogether(probe)) found.add(site);
  }
  return found;
}

/** On a GPU the proof only spares an election, so a kernel that is too large for it loses nothing. */
function sitesApartOrAll<At>(plan: Plan<At>, isTogether: (point: Point<At>) => boolean): Set<number> {
  try {
    return sitesApart(plan, isTogether);
  } catch (error) {
    if (error instanceof KclockError && error.diagnostic.code === "limit") return new Set(plan.sites.keys());
    throw error;
  }
}

/** A summed visit has no one stretch of time, inside which a leader's could lie. */
function addInnerSites({ nodes }: Plan<unknown>, sites: Set<number>): void {
  for (let known = 0; known < sites.size; ) {
    known = sites.size;
    for (const { site, parent } of nodes)
      if (parent !== kernelNode && sites.has(nodes[parent].site)) sites.add(site);
  }
}

const describeCost = (sites: readonly Site[]): Diagnostic => ({
  code: "per-item-probes",
  message:
    `each work-item reads the clock itself at ${listSites(sites)}, where the work-group cannot be stopped as a whole; ` +
    "that adds some tens of nanoseconds to each visit of each work-item, and may keep the runtime from vectorising. " +
    "A visit there adds up the Nth visit of each work-item, so it can be longer than one to the site around it",
});

const describeLoss = (sites: readonly Site[]): Diagnostic => ({
  code: "first-lane-only",
  message:
    `lanes may part before ${listSites(sites)}, and these probes cannot choose a lane among those that go there; ` +
    "a visit that lane 0 does not make is neither counted nor timed",
  help: "kclock record can, on a device with cl_khr_subgroup_non_uniform_vote; build OpenCL C with -cl-std=CL2.0 or later",
});
