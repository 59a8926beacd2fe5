/** Finds which of a stream's visits lie inside which, from their order and their times. */

import { kernelNode } from "../../probes/tree.js";
import type { ZoneTree } from "./tree.js";
import type { Visit } from "./visits.js";

/** Each visit's node, for the streams of one launch. */
export function nodesOf(streams: readonly (readonly Visit[])[], tree: ZoneTree): number[][] {
  for (;;) {
    const known = tree.overlapping.size;
    const parents = streams.map((visits) => (tree.overlapping.size === known ? parentsOf(visits, tree) : []));
    if (tree.overlapping.size === known)
      return streams.map((visits, index) => place(visits, parents[index], tree));
  }
}

/** Stops at the first site that turns out to overlap, and tells the tree. */
function parentsOf(visits: readonly Visit[], { overlapping }: ZoneTree): number[] {
  const parents = visits.map(() => kernelNode);
  const outermost: number[] = [];
  for (const [index, visit] of visits.entries()) {
    if (overlapping.has(visit.site)) continue;
    while (outermost.length > 0 && isInside(visits[outermost[outermost.length - 1]], visit)) {
      parents[outermost.pop() ?? 0] = index;
    }
    const before = visits[outermost[outermost.length - 1]];
    // A block's zone cannot cross another, so one with a `KC_BEGIN` is the culprit.
    const crossing = before?.end > visit.begin && [before, visit].find(({ text }) => text.macro === "begin");
    if (crossing) {
      overlapping.add(crossing.site);
      break;
    }
    outermost.push(index);
  }
  return parents;
}

/** `inner` ended no later. If a coarse clock saw it wholly at the other's begin, only their lines can tell. */
function isInside(inner: Visit, outer: Visit): boolean {
  if (inner.begin < outer.begin || outer.text.macro === "mark") return false;
  if (inner.end > outer.begin) return true;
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
