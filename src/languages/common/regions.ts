/** Where lanes that part at a branch may be apart: up to the first place through which all its ways lead. */

import { limits, tally } from "../../base/limits.js";
import { listAt } from "../../base/lists.js";
import { reversePostorder } from "../../planner/graph.js";

export class Regions<Node> {
  /** The immediate post-dominator of each node from which the function can end, if it has one. */
  private readonly meetings: Map<Node, Node | undefined>;
  private readonly known = new Map<Node, Set<Node>>();
  /** Each of many early exits governs all that follows it. */
  private readonly spend = tally(limits.dependences);

  constructor(
    nodes: readonly Node[],
    private readonly nextOf: (node: Node) => readonly Node[],
  ) {
    this.meetings = postDominators(nodes, nextOf);
  }

  /** All that a node leads to before its ways are sure to have met again. Nothing, unless it branches. */
  after(branch: Node): ReadonlySet<Node> {
    const region = this.known.get(branch) ?? this.upTo(branch, this.meetings.get(branch));
    this.known.set(branch, region);
    return region;
  }

  /** As `after`, but lanes that enter an endless loop never come to the meeting, so then there is none. */
  afterEvenIfEndless(branch: Node): ReadonlySet<Node> {
    const region = this.after(branch);
    return [...region].every((node) => this.meetings.has(node)) ? region : this.upTo(branch, undefined);
  }

  private upTo(branch: Node, meeting: Node | undefined): Set<Node> {
    if (this.nextOf(branch).length < 2) return new Set();
    const onward = (node: Node) => this.nextOf(node).filter((next) => next !== meeting);
    const region = new Set(onward(branch));
    for (const node of region) for (const next of this.nextOf(node)) if (next !== meeting) region.add(next);
    this.spend(region.size);
    return region;
  }
}

/** Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", on the reversed graph. */
function postDominators<Node>(
  nodes: readonly Node[],
  nextOf: (node: Node) => readonly Node[],
): Map<Node, Node | undefined> {
  const predecessors = new Map<Node, Node[]>();
  for (const node of nodes) for (const next of nextOf(node)) listAt(predecessors, next).push(node);
  const returns = nodes.filter((node) => nextOf(node).length === 0);
  const order = reversePostorder(returns, (node) => predecessors.get(node) ?? []);
  const ranks = new Map(order.map((node, rank) => [node, rank]));

  const afterReturn = -1;
  const parents: number[] = [];
  const common = (a: number, b: number) => {
    while (a !== b) {
      if (a > b) a = parents[a];
      else b = parents[b];
    }
    return a;
  };
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const [rank, node] of order.entries()) {
      const known = nextOf(node)
        .flatMap((next) => ranks.get(next) ?? [])
        .filter((next) => next in parents);
      const parent = known.length > 0 ? known.reduce(common) : afterReturn;
      hasChanged ||= parents[rank] !== parent;
      parents[rank] = parent;
    }
  }
  return new Map(order.map((node, rank) => [node, order[parents[rank]]]));
}
