/** Finds which of a stream's visits lie inside which, from their order and their times. */

import { kernelNode } from "../../../planner/tree.js";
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
  const open: number[] = [];
  for (const [index, visit] of visits.entries()) {
    if (overlapping.has(visit.site)) continue;
    for (; open.length > 0; open.pop()) {
      const outer = visits[open[open.length - 1]];
      const isClear = visit.begin < outer.end;
      // A coarse clock may see a visit wholly at another's end. Then only its site's other visits can tell.
      if (visit.end <= outer.end && (isClear || enclosing.get(visit.site)?.has(outer.site))) {
        enclosing.set(visit.site, (enclosing.get(visit.site) ?? new Set<number>()).add(outer.site));
        break;
      }
      // A block's zone cannot cross another, so one with a `KC_BEGIN` is the culprit.
      const culprit = isClear && [outer, visit].find(({ text }) => text.macro === "begin");
      if (!culprit) continue;
      overlapping.add(culprit.site);
      return parents;
    }
    parents[index] = open.at(-1) ?? kernelNode;
    open.push(index);
  }
  return parents;
}

function place(visits: readonly Visit[], parents: readonly number[], tree: ZoneTree): number[] {
  const nodes: number[] = [];
  for (const [index, parent] of parents.entries()) {
    nodes.push(tree.nodeOf(visits[index].site, parent === kernelNode ? kernelNode : nodes[parent]));
  }
  return nodes;
}
