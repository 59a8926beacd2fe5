/** The blocks whose running depends on a branch. */

import { reversePostorder } from "../../probes/graph.js";

interface Node<Block> {
  readonly successors: readonly Block[];
}

/** For each block that branches, all that it leads to before its ways are sure to have met again. */
export function regionsOf<Block extends Node<Block>>({
  blocks,
}: {
  blocks: readonly Block[];
}): Map<Block, Set<Block>> {
  const meetings = postDominators(blocks);
  const regions = new Map<Block, Set<Block>>();
  for (const branch of blocks.filter(({ successors }) => successors.length > 1)) {
    const onward = ({ successors }: Block) => successors.filter((next) => next !== meetings.get(branch));
    regions.set(branch, new Set(reversePostorder(onward(branch), onward)));
  }
  return regions;
}

/** The first block that every way from a block to a return passes, by Cooper, Harvey and Kennedy's iteration. */
function postDominators<Block extends Node<Block>>(blocks: readonly Block[]): Map<Block, Block | undefined> {
  const predecessors = new Map(blocks.map((block) => [block, [] as Block[]]));
  for (const block of blocks) for (const next of block.successors) predecessors.get(next)?.push(block);
  const returns = blocks.filter(({ successors }) => successors.length === 0);
  const order = reversePostorder(returns, (block) => predecessors.get(block) ?? []);
  const ranks = new Map(order.map((block, rank) => [block, rank]));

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
    for (const [rank, { successors }] of order.entries()) {
      const known = successors.flatMap((next) => ranks.get(next) ?? []).filter((next) => next in parents);
      const parent = known.length > 0 ? known.reduce(common) : afterReturn;
      hasChanged ||= parents[rank] !== parent;
      parents[rank] = parent;
    }
  }
  return new Map(order.map((block, rank) => [block, order[parents[rank]]]));
}
