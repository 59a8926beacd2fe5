/** Finds a `KC_BEGIN` that no `KC_END` can follow, or a `KC_END` that no `KC_BEGIN` can precede: mostly a typing error. */

import type { Diagnostic } from "../base/diagnostic.js";
import { listAt } from "../base/lists.js";
import {
  type FlowBlock,
  type FlowFunction,
  type Marker,
  markersOf,
  reversePostorder,
  type Step,
} from "./graph.js";

/** A place that a lane can be at. A function stands for its return, and a block for its start. */
type Stop<At> = FlowFunction<At> | FlowBlock<At> | Step<At>;

/** What the copies that an optimiser has made of one marker share. */
export function originalOf<At>(marker: Marker<At>): Marker<At> | string {
  const { kind, name, place, isOriginal } = marker;
  return isOriginal || place.line === undefined
    ? marker
    : JSON.stringify([kind, name, place.file, place.line]);
}

/**
 * Where an optimiser knows that a `return`, `break` or `continue` is taken, it removes the jump and the `KC_END`
 * behind it. Nothing then shows where that copy of the zone ends, and any time for it would be false.
 */
export const lostEnd = <At>({ name, place }: Marker<At>): Diagnostic => ({
  code: "zone-never-ended",
  message: `the compiler has removed a KC_END of KC_BEGIN(${JSON.stringify(name)}), in unrolling or inlining it`,
  place,
  help: "use KC_ZONE, or put a KC_END before each return, break and continue that leaves the zone",
});

/**
 * The first marker of the source for which `holds` is true of no copy. An optimiser may copy a marker onto a path
 * that leads straight to a return, so one copy with a partner is enough.
 */
export function firstWithoutAny<At, Copy extends { readonly marker: Marker<At> }>(
  copies: readonly Copy[],
  holds: (copy: Copy) => boolean,
): Marker<At> | undefined {
  const holding = new Set(copies.filter(holds).map(({ marker }) => originalOf(marker)));
  return copies.find(({ marker }) => !holding.has(originalOf(marker)))?.marker;
}

/** The ways through all of a kernel's functions. A return leads to every caller. */
export class Partners<At> {
  private readonly after = new Map<Stop<At>, Stop<At>[]>();
  private readonly before = new Map<Stop<At>, Stop<At>[]>();
  private readonly markers = new Map<string, Marker<At>[]>();

  constructor(private readonly functions: readonly FlowFunction<At>[]) {
    for (const flow of functions) {
      for (const block of flow.blocks) this.addBlock(flow, block);
      for (const marker of markersOf(flow))
        if (marker.kind !== "mark") listAt(this.markers, marker.name).push(marker);
    }
  }

  /** What is wrong with a zone's markers, if one of them has no partner. */
  problemOf(zone: string): Diagnostic | undefined {
    const stray = this.strayOf(zone, "end") ?? this.strayOf(zone, "begin");
    if (!stray) return undefined;
    const { kind, place } = stray;
    const name = JSON.stringify(zone);
    if (kind === "begin") {
      const help = "end the zone; compilers remove a KC_END that follows a return";
      return { code: "zone-never-ended", message: `KC_BEGIN(${name}) has no KC_END`, place, help };
    }
    const open = this.unendedBefore(stray);
    const line = open?.place.line ? `, begun on line ${open.place.line}` : "";
    const help = open ? `the open zone is ${JSON.stringify(open.name)}${line}` : "begin the zone before this";
    return { code: "zone-never-begun", message: `KC_END(${name}) has no KC_BEGIN`, place, help };
  }

  /**
   * A copy of a zone's only `KC_BEGIN`, after which there are always too few ends. A pipeline may leave its last
   * visits open too, but it has a second `KC_BEGIN`, or a loop that ends as many as it begins.
   */
  copyWithoutEnd(zone: string): Marker<At> | undefined {
    const begins = (this.markers.get(zone) ?? []).filter(({ kind }) => kind === "begin");
    const isCopied = begins.length > 1 && new Set(begins.map(originalOf)).size === 1;
    if (!isCopied || begins[0].isScoped) return undefined;
    let unended: Marker<At> | undefined;
    for (const begin of begins) {
      const open = this.fewestOpenAfter(begin);
      if (open.get(begin) === 0) return undefined;
      if (this.functions.some((flow) => !this.after.has(flow) && open.get(flow))) unended ??= begin;
    }
    return unended;
  }

  /** For each stop after `begin`, the fewest visits since then with which a lane can arrive there. */
  private fewestOpenAfter(begin: Marker<At>): Map<Stop<At>, number> {
    const fewest = new Map<Stop<At>, number>();
    const own = new Map<Stop<At>, number>(
      this.markers.get(begin.name)?.map((marker) => [marker, marker.kind === "begin" ? 1 : -1]),
    );
    const arrivals: [Stop<At>, number][] = [[begin, 0]];
    for (const [stop, before] of arrivals) {
      const open = Math.max(0, before + (own.get(stop) ?? 0));
      for (const next of this.after.get(stop) ?? []) {
        if (open >= (fewest.get(next) ?? Number.POSITIVE_INFINITY)) continue;
        fewest.set(next, open);
        arrivals.push([next, open]);
      }
    }
    return fewest;
  }

  private strayOf(zone: string, kind: Marker<At>["kind"]): Marker<At> | undefined {
    const markers = this.markers.get(zone) ?? [];
    const ways = kind === "end" ? this.after : this.before;
    const partners = markers.filter((marker) => marker.kind !== kind);
    const reached = new Set(reversePostorder<Stop<At>>(partners, (stop) => ways.get(stop) ?? []));
    const own = markers.filter((marker) => marker.kind === kind).map((marker) => ({ marker }));
    return firstWithoutAny(own, ({ marker }) => reached.has(marker));
  }

  /** The nearest `KC_BEGIN` whose name no `KC_END` has. */
  private unendedBefore(end: Marker<At>): Marker<At> | undefined {
    const isUnended = (stop: Stop<At>): stop is Marker<At> =>
      "kind" in stop &&
      stop.kind === "begin" &&
      !this.markers.get(stop.name)?.some(({ kind }) => kind === "end");
    return reversePostorder<Stop<At>>([end], (stop) => this.before.get(stop) ?? []).find(isUnended);
  }

  private addBlock(flow: FlowFunction<At>, block: FlowBlock<At>): void {
    let last: Stop<At> = block;
    for (const step of block.steps) {
      this.link(last, step);
      if (step.kind === "call" && step.callee.blocks.length > 0) {
        this.link(last, step.callee.blocks[0]);
        this.link(step.callee, step);
      }
      last = step;
    }
    for (const next of block.destinations.length > 0 ? block.destinations : [flow]) this.link(last, next);
  }

  private link(from: Stop<At>, to: Stop<At>): void {
    listAt(this.after, from).push(to);
    listAt(this.before, to).push(from);
  }
}
