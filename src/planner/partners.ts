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

/**
 * The first marker of the source for which `holds` is true of no copy. An optimiser may copy a marker onto a path
 * that leads straight to a return, so one copy with a partner is enough.
 */
export function firstWithoutAny<At, Copy extends { readonly marker: Marker<At> }>(
  copies: readonly Copy[],
  holds: (copy: Copy) => boolean,
): Marker<At> | undefined {
  const originalOf = ({ marker }: Copy) => {
    const { kind, name, place } = marker;
    return place.line === undefined ? marker : JSON.stringify([kind, name, place.file, place.line]);
  };
  const holding = new Set(copies.filter(holds).map(originalOf));
  return copies.find((copy) => !holding.has(originalOf(copy)))?.marker;
}

/** The ways through all of a kernel's functions. A return leads to every caller. */
export class Partners<At> {
  private readonly after = new Map<Stop<At>, Stop<At>[]>();
  private readonly before = new Map<Stop<At>, Stop<At>[]>();
  private readonly markers = new Map<string, Marker<At>[]>();

  constructor(functions: readonly FlowFunction<At>[]) {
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
