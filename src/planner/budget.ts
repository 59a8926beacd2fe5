/**
 * Keeps a kernel's automatic sites within the budget. The innermost go first: they cost most and explain least.
 *
 * Where registers are short, the waits go last, however deep they lie. A loop holds its start in a register all through
 * its body, but a wait only while nothing else happens. And the waits of a pipeline are what shows its slowest stage.
 */

import { maxNodes, type SiteChoice } from "./choice.js";
import type { FlowFunction } from "./graph.js";
import { isNamed, type Site } from "./sites.js";
import { Span } from "./spans.js";
import { type Forest, ZoneTree } from "./tree.js";

/** Among sites that are equally deep. */
const precedence: readonly Site["kind"][] = ["loop", "barrier", "call"];

export interface Budgeted<At> {
  readonly tree: ZoneTree<At>;
  /** For the budget, outermost first. */
  readonly leftOut: Site[];
}

/** Named zones always stay, so the tree may still be too large. */
export function fitBudget<At>(
  forest: Forest<At>,
  siteOf: (span: Span<At>) => Site | undefined,
  { budget, room = Infinity }: SiteChoice,
): Budgeted<At> {
  const ranked = outermostFirst(forest, siteOf);
  const treeOf = (sites: readonly Site[]) => {
    const kept = new Set(sites);
    return new ZoneTree(forest, (span) => {
      const site = siteOf(span);
      return site && (isNamed(site) || kept.has(site)) ? site : undefined;
    });
  };
  const fits = ({ sites, nodes }: ZoneTree<At>) =>
    nodes.length <= maxNodes && nodes.filter(({ site }) => !isNamed(sites[site])).length <= budget;

  // A site never makes the tree smaller, so bisection finds how many fit. Mostly the first try does.
  let [fitting, tooMany] = [0, Math.min(ranked.length, budget) + 1];
  let tree: ZoneTree<At> | undefined;
  for (let count = tooMany - 1; count > fitting; count = (fitting + tooMany) >> 1) {
    const candidate = treeOf(ranked.slice(0, count));
    if (fits(candidate)) [fitting, tree] = [count, candidate];
    else tooMany = count;
  }
  if (room < fitting) tree = treeOf(waitsFirst(ranked.slice(0, fitting)).slice(0, room));
  return { tree: tree ?? treeOf([]), leftOut: ranked.slice(fitting) };
}

const waitsFirst = (sites: readonly Site[]) =>
  sites.toSorted((a, b) => Number(b.kind === "barrier") - Number(a.kind === "barrier"));

/** The automatic sites, by the longest chain of automatic sites around each. */
function outermostFirst<At>({ entries, roots }: Forest<At>, siteOf: (span: Span<At>) => Site | undefined) {
  const ofFunction = new Map<FlowFunction<At>, number>(entries.map((entry) => [entry, 0]));
  const ofSite = new Map<Site, number>();
  for (const [flow, root] of roots) {
    const outside = ofFunction.get(flow);
    if (outside === undefined) continue;
    const waiting = [{ span: root, depth: outside }];
    for (let { span, depth } of waiting) {
      const site = span.construct && siteOf(span);
      if (site) ofSite.set(site, Math.max(ofSite.get(site) ?? 0, ++depth));
      for (const inner of span.contents) {
        if (inner instanceof Span) waiting.push({ span: inner, depth });
        else ofFunction.set(inner, Math.max(ofFunction.get(inner) ?? 0, depth));
      }
    }
  }
  return [...ofSite]
    .map(([site, depth]) => ({ site, rank: depth * precedence.length + precedence.indexOf(site.kind) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ site }) => site);
}
