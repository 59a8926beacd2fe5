/**
 * Decides what is timed, for every language.
 *
 * A *site* is a zone's name. A *node* is a site under one chain of enclosing sites, so a zone in a helper
 * function has one node for each zone from which the helper is called. The device counts per node, and
 * that is what makes self time exact without a stack on the device.
 */

import type { Diagnostic } from "../diagnostic.js";
import { type FlowFunction, reachableFunctions } from "./graph.js";
import { type Escape, endsTogether, pairMarkers, type Span } from "./spans.js";

export interface Site {
  readonly name: string;
  readonly kind: "zone" | "call" | "loop" | "barrier";
  readonly file: string | null;
  readonly line: number | null;
}

/** The parent of the outermost nodes. */
export const kernelNode = -1;

/** Parents come before their children. */
export interface ZoneNode {
  readonly site: number;
  readonly parent: number;
}

/** One start time on the device, with the places that set it and read it. */
export interface Timer<At> {
  /** The nodes that it may be timing. Each has another parent. */
  readonly nodes: number[];
  /** If false, the lanes of one visit may leave it at different times. */
  readonly endsTogether: boolean;
  readonly begins: At[];
  readonly ends: At[];
  readonly escapes: Escape<At>[];
}

export interface Plan<At> {
  readonly sites: Site[];
  readonly nodes: ZoneNode[];
  /** Inner timers come first, which is the order in which those that share an escape must end. */
  readonly timers: Timer<At>[];
  /** Why some zones are not timed. */
  readonly problems: Diagnostic[];
}

/** Each node takes two registers in every lane, so far more would time the spills and not the kernel. */
export const maxNodes = 256;

export function planZones<At>(entries: readonly FlowFunction<At>[]): Plan<At> {
  const paired = new Map([...reachableFunctions(entries)].map((flow) => [flow, pairMarkers(flow)]));
  const problems = [...paired.values()].flatMap((result) => result.problems);
  const tree = new ZoneTree<At>();

  const visit = (span: Span<At> | undefined, outer: number): void => {
    const node = span && tree.nodes.length <= maxNodes ? tree.enter(span, outer) : undefined;
    if (!span || node === undefined) return;
    for (const child of span.children.values()) visit(child, node);
    for (const callee of span.calls) visit(paired.get(callee)?.root, node);
  };
  for (const entry of entries) visit(paired.get(entry)?.root, kernelNode);

  if (tree.nodes.length > maxNodes) {
    problems.push({
      code: "too-many-zones",
      message: `the kernel has more than ${maxNodes} zones, counting each chain of enclosing zones`,
      help: "remove some markers",
    });
    return { sites: [], nodes: [], timers: [], problems };
  }
  return { sites: tree.sites, nodes: tree.nodes, timers: tree.timers(), problems };
}

class ZoneTree<At> {
  readonly sites: Site[] = [];
  readonly nodes: ZoneNode[] = [];
  private readonly nodesOfSpan = new Map<Span<At>, Set<number>>();

  /** The node that is current inside `span`, or undefined if this pair was entered before. */
  enter(span: Span<At>, outer: number): number | undefined {
    const node = span.parent ? this.nodeOf(this.siteOf(span), outer) : outer;
    const known = this.nodesOfSpan.get(span) ?? new Set();
    if (known.has(node)) return undefined;
    this.nodesOfSpan.set(span, known.add(node));
    return node;
  }

  timers(): Timer<At>[] {
    return [...this.nodesOfSpan]
      .filter(([span]) => span.parent)
      .sort(([a], [b]) => b.depth - a.depth)
      .map(([span, nodes]) => ({
        nodes: [...nodes],
        endsTogether: endsTogether(span),
        begins: span.begins.map(({ marker }) => marker.at),
        ends: span.ends.map((marker) => marker.at),
        escapes: span.escapes,
      }));
  }

  private siteOf({ name, begins }: Span<At>): number {
    const known = this.sites.findIndex((site) => site.name === name);
    if (known >= 0) return known;
    const { file = null, line = null } = begins[0].marker.place;
    return this.sites.push({ name, kind: "zone", file, line }) - 1;
  }

  private nodeOf(site: number, parent: number): number {
    const known = this.nodes.findIndex((node) => node.site === site && node.parent === parent);
    return known >= 0 ? known : this.nodes.push({ site, parent }) - 1;
  }
}
