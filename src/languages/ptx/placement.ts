/**
 * Gives the planner's probes their spots, and finds the sites that lanes may leave apart.
 *
 * Nothing in PTX promises that lanes which began a visit together end it together. So a site gets the cheap probe only
 * if nothing inside it can part them.
 */

import { listAt } from "../../base/lists.js";
import type { Plan } from "../../planner/plan.js";
import type { Site } from "../../planner/sites.js";
import type { Probe, Timer } from "../../planner/timers.js";
import type { ZoneNode } from "../../planner/tree.js";
import type { Spot } from "./blocks.js";
import { type At, type ModuleFlow, spotsOf } from "./flow.js";
import type { PtxFunction } from "./module.js";
import { keyOf, Ways } from "./ways.js";

export interface Placed extends Pick<Probe<At>, "timer" | "action"> {
  readonly spot: Spot;
  /** The operand that has its marker's payload. */
  readonly payload: string | undefined;
}

export const isOverlapping = ({ action }: Placed) => action === "open" || action === "close";

/** The probes are in the order in which those at one spot must run. */
export function placeProbes(
  flow: ModuleFlow,
  { sites, nodes, probes }: Pick<Plan<At>, "sites" | "nodes" | "probes">,
): { placed: Placed[]; nodes: ZoneNode[] } {
  // At one spot, inner visits end first, and then outer ones begin. A node comes after its parent.
  const rank = ({ timer, action }: Probe<At>) => (action === "end" ? -1 : Math.max(...timer.nodes));
  const all = probes
    .toSorted((a, b) => rank(a) - rank(b))
    .flatMap(({ timer, action, ...point }) =>
      spotsOf({ ...point, action }).map((spot) => ({
        timer,
        action,
        spot,
        payload: point.at.marker?.payload,
      })),
    );
  const nested = new Map<Timer, Placed[]>();
  for (const each of all)
    if (each.action !== "mark" && !isOverlapping(each)) listAt(nested, each.timer).push(each);

  const visits = new Visits(flow);
  const [apart, needless] = [new Set<number>(), new Set<Placed>()];
  for (const [timer, own] of nested) {
    const { site } = nodes[timer.nodes[0]];
    const { endsApart, unreached } = visits.follow(sites[site].kind, own);
    if (endsApart) apart.add(site);
    for (const end of unreached) needless.add(end);
  }
  return {
    placed: all.filter((each) => !needless.has(each)),
    nodes: nodes.map(({ endsApart: _, ...node }) =>
      apart.has(node.site) ? { ...node, endsApart: true } : node,
    ),
  };
}

class Visits {
  private readonly ways = new Map<PtxFunction, Ways>();

  constructor(private readonly flow: ModuleFlow) {}

  /**
   * Follows lanes from each of a timer's begins to its ends. The planner may give a loop a second end on one way, where
   * a zone around it is left too, and that one is `unreached`.
   */
  follow(kind: Site["kind"], probes: readonly Placed[]): { endsApart: boolean; unreached: Placed[] } {
    const source = probes[0].spot.function;
    const ways = this.ways.get(source) ?? new Ways(this.flow.blocksOf(source));
    this.ways.set(source, ways);
    const begins = probes.filter(({ action }) => action !== "end").map(({ spot }) => spot);
    const ends = probes.filter(({ action }) => action === "end");
    const firstEnds = new Map(ends.toReversed().map((end) => [keyOf(end.spot), end]));
    const isEnd = (spot: Spot) => firstEnds.has(keyOf(spot));
    const reached = ways.after(begins, isEnd);
    const unreached = ends.filter(
      (end) => !reached.has(keyOf(end.spot)) || firstEnds.get(keyOf(end.spot)) !== end,
    );
    if (kind === "loop")
      return { unreached, endsApart: !begins.every((spot) => this.entersUniformLoop(spot)) };
    if (kind !== "zone") return { unreached, endsApart: kind === "call" };

    // Lanes that began separately, as on the two sides of a branch, may meet before they end.
    const mayMeet = begins.reduce((sum, spot) => sum + ways.after([spot], isEnd).size, 0) > reached.size;
    const { partingBranches } = this.flow.divergenceOf(source);
    const mayPart = (spot: Spot) =>
      !isEnd(spot) && (partingBranches.has(spot.index) || source.body[spot.index].role === "call");
    return { unreached, endsApart: mayMeet || [...reached.values()].some(mayPart) };
  }

  private entersUniformLoop(spot: Spot): boolean {
    const members = this.flow.loops.get(spot);
    return members !== undefined && this.flow.divergenceOf(spot.function).leaveTogether(members);
  }
}
