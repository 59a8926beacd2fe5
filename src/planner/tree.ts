/**
 * The zone tree of a kernel.
 *
 * A *node* is a site under one chain of enclosing sites, so a site in a helper function has one node for each
 * chain from which the helper is called. The device counts per node, and that is what makes self time exact
 * without a stack on the device.
 */

import { maxNodes } from "./choice.js";
import type { FlowFunction } from "./graph.js";
import type { Site } from "./sites.js";
import { Span } from "./spans.js";
import { type Timer, timerOf } from "./timers.js";

/** The parent of the outermost nodes. */
export const kernelNode = -1;

/** Parents come before their children. */
export interface ZoneNode {
  readonly site: number;
  readonly parent: number;
  /** Lanes may leave a visit at different times, which takes dearer probes. */
  readonly endsApart?: boolean | undefined;
  /** It runs beside the other nodes, and is part of no other's time. */
  readonly overlaps?: boolean | undefined;
}

/** The spans of all of a kernel's functions. */
export interface Forest<At> {
  readonly entries: readonly FlowFunction<At>[];
  /** Callers come first. */
  readonly roots: ReadonlyMap<FlowFunction<At>, Span<At>>;
}

export class ZoneTree<At> {
  readonly sites: Site[] = [];
  /** Building stops as soon as there are more than `maxNodes`. */
  readonly nodes: { site: number; parent: number; endsApart?: boolean; overlaps?: boolean }[] = [];
  private readonly nodesOfSpan = new Map<Span<At>, Set<number>>();

  /** A span for which `siteOf` gives nothing is not timed, and what is inside it takes its place. */
  constructor(
    { entries, roots }: Forest<At>,
    private readonly siteOf: (span: Span<At>) => Site | undefined,
  ) {
    const waiting = entries.map((entry) => ({ span: roots.get(entry), outer: kernelNode })).reverse();
    for (let next = waiting.pop(); next && this.nodes.length <= maxNodes; next = waiting.pop()) {
      const { span, outer } = next;
      const node = span && this.enter(span, outer);
      if (!span || node === undefined) continue;
      for (const inner of span.contents.toReversed()) {
        waiting.push({ span: inner instanceof Span ? inner : roots.get(inner), outer: node });
      }
    }
  }

  /** Also marks the nodes whose lanes may end apart, and those that overlap. */
  timers(): Map<Span<At>, Timer> {
    const timers = new Map<Span<At>, Timer>();
    for (const [span, nodes] of this.nodesOfSpan) {
      if (!this.siteOf(span)) continue;
      const timer = timerOf(span, [...nodes]);
      if (!timer.endsTogether) for (const node of nodes) this.nodes[node].endsApart = true;
      if (span.overlaps) for (const node of nodes) this.nodes[node].overlaps = true;
      timers.set(span, timer);
    }
    return timers;
  }

  /** The node that is current inside `span`, or undefined if this pair was entered before. */
  private enter(span: Span<At>, outer: number): number | undefined {
    const site = this.siteOf(span);
    const node = site ? this.nodeOf(site, outer) : outer;
    const known = this.nodesOfSpan.get(span) ?? new Set();
    if (known.has(node)) return undefined;
    this.nodesOfSpan.set(span, known.add(node));
    return node;
  }

  private nodeOf(wanted: Site, parent: number): number {
    if (!this.sites.includes(wanted)) this.sites.push(wanted);
    const site = this.sites.indexOf(wanted);
    const known = this.nodes.findIndex((node) => node.site === site && node.parent === parent);
    return known >= 0 ? known : this.nodes.push({ site, parent }) - 1;
  }
}
