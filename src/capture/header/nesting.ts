/** Finds which of a stream's visits lie inside which, from their order and their times. */

import { kernelNode } from "../../probes/tree.js";
import type { ZoneTree } from "./tree.js";
import type { Visit } from "./visits.js";

/** Each visit's node, for the streams of one launch. What one stream shows of a site holds for all, so it may take a few rounds. */
export function nodesOf(streams: readonly (readonly Visit[])[], tree: ZoneTree): number[][] {
  const { overlapping, enclosing } = tree;
  const knowledge = () => [...enclosing.values()].reduce((sum, { size }) => sum + 1 + size, overlapping.size);
  for (;;) {
    const [known, crossings] = [knowledge(), overlapping.size];
    const parents = streams.map((visits) => (overlapping.size === crossings ? parentsOf(visits, tree) : []));
    if (knowledge() === known) return streams.map((visits, index) => place(visits, parents[index], tree));
  }
}

/** Tells the tree what it sees, and stops at the first site that turns out to overlap. */
function parentsOf(visits: readonly Visit[], { overlapping, enclosing }: ZoneTree): number[] {
  const parents = visits.map(() => kernelNode);
  const outermost: number[] = [];
  const last = () => visits[outermost[outermost.length - 1]];
  for (const [index, visit] of visits.entries()) {
    if (overlapping.has(visit.site)) continue;
    if (visit.end > visit.begin && !enclosing.has(visit.site)) enclosing.set(visit.site, new Set());
    while (outermost.length > 0 && isInside(last(), visit, enclosing.get(last().site))) {
      enclosing.get(last().site)?.add(visit.site);
      parents[outermost.pop() ?? 0] = index;
    }
    // A block's zone cannot cross another, so one with a `KC_BEGIN` is the culprit.
    const crosses = outermost.length > 0 && last().end > visit.begin;
    const culprit = crosses && [last(), visit].find(({ text }) => text.macro === "begin");
    if (culprit) {
      overlapping.add(culprit.site);
      break;
    }
    outermost.push(index);
  }
  return parents;
}

/**
 * `inner` ended no later. If a coarse clock saw it wholly at the other's begin, the times cannot tell. Then its
 * site's longer visits do, or else the lines.
 */
function isInside(inner: Visit, outer: Visit, seenIn: ReadonlySet<number> | undefined): boolean {
  if (inner.begin < outer.begin || outer.text.macro === "mark") return false;
  if (inner.end > outer.begin) return true;
  if (seenIn) return seenIn.has(outer.site);
  return inner.text.file === outer.text.file && (inner.text.line ?? 0) > (outer.text.line ?? 0);
}

function place(visits: readonly Visit[], parents: readonly number[], tree: ZoneTree): number[] {
  const nodes: number[] = new Array(visits.length);
  const chain: number[] = [];
  // Forwards, so that new nodes come in the order of the source.
  for (let index = 0; index < visits.length; index++) {
    let at = index;
    for (; at !== kernelNode && nodes[at] === undefined; at = parents[at]) chain.push(at);
    let node = at === kernelNode ? kernelNode : nodes[at];
    for (let next = chain.pop(); next !== undefined; next = chain.pop()) {
      node = nodes[next] = tree.nodeOf(visits[next].site, node);
    }
  }
  return nodes;
}
