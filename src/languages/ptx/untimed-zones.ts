/** The zones that no probe can time in full. A short total would be false, so each is left out whole, and reported. */

import type { Diagnostic } from "../../base/diagnostic.js";
import { type FlowBlock, type FlowFunction, markersOf, type Step } from "../../planner/graph.js";
import { listSites, type Site, shortPlace } from "../../planner/sites.js";
import type { At, ModuleFlow } from "./flow.js";
import { type CallGraph, entriesOf, functionName } from "./kernels.js";
import type { PtxFunction } from "./module.js";
import { pointedAt } from "./reach.js";
import { hasMarkers, namedSitesIn } from "./zones.js";

export const endsThread = "a function that is called there can end the thread";
const throughPointer = "a call through a pointer may lead there";

export interface UntimedZones {
  /** By name. */
  readonly reasons: ReadonlyMap<string, string>;
  /** For those that the planner never meets. */
  readonly notes: Diagnostic[];
}

export function untimedZonesOf(
  flow: ModuleFlow,
  entry: PtxFunction,
  barred: ReadonlyMap<PtxFunction, string>,
): UntimedZones {
  const { calls } = flow;
  const reasons = new Map<string, string>();
  if (!calls.mayRun(entry).some(hasMarkers)) return { reasons, notes: [] };
  const bar = (functions: readonly PtxFunction[], reason: string) => {
    for (const { markers } of functions) for (const { name } of markers) reasons.set(name, reason);
  };
  const reached = calls.reach(entry);
  const pointed = calls.reach(pointedAt(calls, entry, (callee) => calls.reach(callee).some(hasMarkers)));
  bar(pointed, throughPointer);
  bar(calls.reach(calls.recursiveIn(entry)), "a recursive function leads there");
  for (const [source, reason] of barred) bar([source], reason);
  for (const source of reached.filter((caller) => hasMarkers(caller) && calls.mayExit(caller)))
    for (const name of openAtFatalCalls(flow.flowOf(source))) reasons.set(name, endsThread);

  const planned = new Set(namedSitesIn(calls.module, reached).map(({ name }) => name));
  const unmet = namedSitesIn(calls.module, pointed).filter(({ name }) => !planned.has(name));
  return { reasons, notes: untimedNotes(unmet, throughPointer) };
}

/** The markers that a kernel with `KC_KERNEL` reaches. kclock does not edit it, so they stay inert. */
export function inertNotes(calls: CallGraph, entry: PtxFunction): Diagnostic[] {
  const inert = namedSitesIn(calls.module, calls.mayRun(entry), ({ kind }) => kind !== "loose");
  return untimedNotes(
    inert,
    `${functionName(entry)} has KC_KERNEL, which does not reach a function without KC_CONTEXT`,
    `${deleteRecorder(calls, entry)}, or give that function a KC_CONTEXT parameter`,
  );
}

/** Advice that names the line, if the header has noted it. */
export function deleteRecorder(calls: CallGraph, entry: PtxFunction): string {
  const markers = calls.reach(entry).flatMap((source) => source.markers);
  const place = markers.find(({ kind }) => kind === "recorder")?.place;
  return `delete the KC_KERNEL${place ? ` at ${shortPlace(place)}` : ""}`;
}

/** The markers that are there for the kernels of other units, as under `-rdc`. */
export function unreachedNotes(calls: CallGraph): Diagnostic[] {
  const { module } = calls;
  const marked = module.functions.filter(hasMarkers);
  const run = new Set(marked.length > 0 ? entriesOf(module).flatMap((entry) => calls.mayRun(entry)) : []);
  const timed = new Set(namedSitesIn(module, [...run]).map(({ name }) => name));
  return untimedNotes(
    namedSitesIn(module, marked).filter(({ name }) => !timed.has(name)),
    "no kernel of this module leads there",
    "compile the function in one file with its kernel, and without -rdc",
  );
}

function untimedNotes(sites: readonly Site[], reason: string, help?: string): Diagnostic[] {
  const message = `${listSites(sites)} cannot be timed: ${reason}`;
  return sites.length > 0 ? [{ code: "site-not-timed", message, help }] : [];
}

/** The zones that may be open during a call that can end the thread. */
function openAtFatalCalls(flow: FlowFunction<At>): string[] {
  const names = new Set(markersOf(flow).map(({ name }) => name));
  return [...names].filter((name) => {
    const entered = new Set<FlowBlock<At>>();
    const isFatal = ({ steps, successors }: FlowBlock<At>, isOpen: boolean) => {
      const is = (kind: string, step: Step<At>) => step.kind === kind && step.at.marker?.name === name;
      for (const step of steps) {
        if (isOpen && step.at.mayNeverEnd) return true;
        isOpen = is("begin", step) || (isOpen && !is("end", step));
      }
      if (isOpen) for (const next of successors) entered.add(next);
      return false;
    };
    if (flow.blocks.some((block) => isFatal(block, false))) return true;
    for (const block of entered) if (isFatal(block, true)) return true;
    return false;
  });
}
