/** Decides what is timed and where its probes go, for every language. */

import type { Diagnostic } from "../base/diagnostic.js";
import { fitBudget } from "./budget.js";
import { maxNodes, type SiteChoice } from "./choice.js";
import {
  calleesOf,
  type FlowBlock,
  type FlowFunction,
  markersOf,
  type Point,
  reachableFunctions,
} from "./graph.js";
import { LoopNest } from "./loops.js";
import { Overlaps } from "./overlaps.js";
import { findSites, isPicked, type Site, siteAt } from "./sites.js";
import type { Construct, Span, Subject } from "./spans.js";
import { type Probe, pointsOf, probesOf } from "./timers.js";
import type { ZoneNode } from "./tree.js";
import { UntimedSites } from "./untimed-sites.js";

/** What a kernel's probes time. The trace holds it. */
export interface PlannedSites {
  readonly sites: Site[];
  readonly nodes: ZoneNode[];
  /** Faults in the user's markers, for which zones are not timed. */
  readonly problems: Diagnostic[];
  /** What else the user should know, such as why some automatic sites are not timed. */
  readonly notes: Diagnostic[];
}

export interface Plan<At> extends PlannedSites {
  /** Those at one place must run in this order. */
  readonly probes: Probe<At>[];
}

/**
 * `barred` has the functions that can take no automatic probes, each with the language's reason. `refusalAt`
 * gives the reason for a single point.
 */
export function planProbes<At>(
  entries: readonly FlowFunction<At>[],
  choice: SiteChoice,
  barred: ReadonlyMap<FlowFunction<At>, string> = new Map(),
  refusalAt: (point: Point<At>) => string | undefined = () => undefined,
): Plan<At> {
  const functions = reachableFunctions(entries);
  const reentered = underRecursion(functions);
  const untimedSites = new UntimedSites(choice);
  const sites = new Map<Subject<At> | undefined, Site>();
  const marksByName = new Map<string, Site>();
  const roots = new Map<FlowFunction<At>, Span<At>>();
  const looped = functions.filter((flow) => choice.kinds.has("loop") || markersOf(flow).length > 0);
  const nests = new Map(looped.map((flow) => [flow, new LoopNest(flow)]));
  const overlaps = new Overlaps(functions, nests);
  const { problems } = overlaps;

  for (const flow of functions) {
    const nest = nests.get(flow);
    const refusal =
      barred.get(flow) ?? (reentered.has(flow) ? "a recursive function leads there" : undefined);
    const constructs = new Map<Construct<At>, Site>();
    for (const { site, construct } of findSites(flow, nest, choice.kinds)) {
      if (!isPicked(site, choice.pattern)) untimedSites.addUnpicked(site);
      else if (refusal) untimedSites.addUntimed(site, refusal);
      else if (!construct) untimedSites.addUntimed(site, "the loop can be entered in its middle");
      else constructs.set(construct, site);
    }
    const nesting = overlaps.nestOthers(flow, (construct) => constructs.has(construct));
    if (flow === entries[0]) overlaps.addSpansTo(nesting.root);
    for (const [construct, site] of constructs) {
      if (nesting.crossed.has(construct))
        untimedSites.addUntimed(site, "a zone is partly inside the loop and partly outside");
      else sites.set(construct, site);
    }
    for (const { zone, begins, mark } of nesting.root.family()) {
      if (zone !== undefined && !sites.has(zone))
        sites.set(zone, siteAt(zone, "zone", begins[0].marker.place));
      if (!mark) continue;
      const site = marksByName.get(mark.name) ?? siteAt(mark.name, "mark", mark.place);
      marksByName.set(mark.name, site);
      sites.set(mark, site);
    }
    roots.set(flow, nesting.root);
  }

  // One refusal bars a whole site, whose total would otherwise be short.
  const obstructed = new Set<Site>();
  const siteOf = (span: Span<At>) => {
    const site = sites.get(span.subject);
    return site && !obstructed.has(site) ? site : undefined;
  };
  for (const span of [...roots.values()].flatMap((root) => root.family())) {
    const site = siteOf(span);
    const refusal = site && pointsOf(span).map(refusalAt).find(Boolean);
    if (!refusal) continue;
    obstructed.add(site);
    untimedSites.addUntimed(site, refusal);
  }

  const { tree, leftOut } = fitBudget({ entries, roots }, siteOf, choice);
  if (tree.nodes.length > maxNodes) {
    return { sites: [], nodes: [], probes: [], problems: [...problems, tooManyZones], notes: [] };
  }
  const probes = probesOf(tree.timers());
  return {
    sites: tree.sites,
    nodes: tree.nodes,
    probes,
    problems,
    notes: untimedSites.notes(tree.sites, leftOut),
  };
}

const tooManyZones: Diagnostic = {
  code: "too-many-zones",
  message: `the kernel has more than ${maxNodes} zones, counting each chain of enclosing zones`,
  help: "remove some markers",
};

/** A timer has one start time, so it cannot begin again while it runs. Callers come first in `functions`. */
function underRecursion<At>(functions: readonly FlowFunction<At>[]): Set<FlowFunction<At>> {
  const earlier = new Set<FlowFunction<At>>();
  const recursive = functions.flatMap((flow) => {
    earlier.add(flow);
    return calleesOf(flow).filter((callee) => earlier.has(callee));
  });
  return new Set(reachableFunctions(recursive));
}

/** The sites that have a probe in one of these blocks. */
export function sitesProbedIn<At>(
  blocks: readonly FlowBlock<At>[],
  { sites, nodes, probes }: Plan<At>,
): Site[] {
  const places = new Set(
    blocks.flatMap(({ entry, steps, exit }) => [entry, ...steps.map(({ at }) => at), exit]),
  );
  const timers = probes.filter(({ at }) => places.has(at)).map(({ timer }) => timer);
  const probed = new Set(timers.flatMap((timer) => timer.nodes.map((node) => nodes[node].site)));
  return sites.filter((_, site) => probed.has(site));
}
