/**
 * Finds the branches at which a warp's lanes may part. The probes of a site that lanes leave together need no atomic
 * and so no branch, and one more branch can be enough for ptxas to stop unrolling a loop.
 *
 * PTX is not in SSA form, so a register is taken as a whole: it varies between lanes if any of its values may.
 */

import { extend, listAt } from "../../base/lists.js";
import { Regions } from "../common/regions.js";
import type { Block } from "./blocks.js";
import { type PtxFunction, type Statement, withoutComments, wordsIn } from "./module.js";

/** Equal operands give equal results. That holds for plain loads too, short of a data race. */
const pure =
  /^(mov|cvta?|setp?|selp|and|or|xor|not|sh[lrf]|bf[ei]|add|sub|neg|abs|mul|mad|div|rem|min|max|ld\.(param|const|global|shared)(?!.*\.(volatile|relaxed|acquire)))\b/;
/** Floating-point work is most of a kernel and seldom decides a branch, so it is not followed. */
const floating = /\.b?f\d\d/;
/** A vector, a list or a single one. An address is no result. */
const firstOperand = /^\s*(\{[^}]*\}[^,]*|\([^)]*\)|[^,[]*)/;
const uniformSpecial = /^%(ntid|n?ctaid|n?clusterid|cluster_\w+|gridid|dynamic_smem_size)$/;

interface Node {
  readonly block: Block;
  /** Lanes that leave the function meet nobody again, so those ways do not count. */
  readonly successors: Node[];
}

interface Operation {
  readonly node: Node;
  readonly statement: Statement;
  readonly results: readonly string[];
}

export class Divergence {
  private readonly varying = new Set<string>();
  /** For each block at whose end lanes may part, the blocks in which they may be apart. */
  private readonly partings = new Map<Block, ReadonlySet<Node>>();
  private readonly operations = new Map<Node, Operation[]>();
  private readonly mentions = new Map<string, Operation[]>();
  /** By the registers that decide them. */
  private readonly branches = new Map<string, Node[]>();

  constructor(source: PtxFunction, blocks: readonly Block[]) {
    const nodes = new Map(blocks.map((block): [Block, Node] => [block, { block, successors: [] }]));
    const writers = new Map<string, Operation[]>();
    for (const node of nodes.values()) {
      const { start, end, edges } = node.block;
      extend(node.successors, new Set(edges.flatMap(({ to }) => (to && nodes.get(to)) ?? [])));
      for (let index = start; index < end; index++) {
        const statement = source.body[index];
        const operation = { node, statement, results: resultsOf(statement) };
        for (const result of operation.results) listAt(writers, result).push(operation);
      }
      if (edges.length < 2) continue;
      const statement = source.body[end - 1];
      for (const word of namesOf(statement)) {
        listAt(this.branches, word).push(node);
        listAt(this.mentions, word).push({ node, statement, results: [] });
      }
    }
    this.follow(writers);
    this.seed(source, writers);
    this.spread(new Regions([...nodes.values()], ({ successors }) => successors));
  }

  /** The indices of the statements at which lanes may part. */
  get partingBranches(): Set<number> {
    return new Set([...this.partings.keys()].map(({ end }) => end - 1));
  }

  /** Whether lanes that enter a loop together leave it on the same turn and by the same way. */
  leaveTogether(members: ReadonlySet<Block>): boolean {
    const isWayOut = ({ edges }: Block) => edges.some(({ to }) => !to || !members.has(to));
    return [...members].every((member) => {
      const apart = this.partings.get(member);
      return !apart || !(isWayOut(member) || [...apart].some(({ block }) => isWayOut(block)));
    });
  }

  /** Takes in the operations on which branches depend, which are few of a kernel's. */
  private follow(writers: ReadonlyMap<string, Operation[]>): void {
    const followed = new Set<Operation>();
    for (const word of this.mentions.keys()) {
      for (const operation of writers.get(word) ?? []) {
        const { node, statement } = operation;
        if (floating.test(statement.name) || !pure.test(statement.name)) this.varying.add(word);
        else if (!followed.has(operation)) {
          followed.add(operation);
          listAt(this.operations, node).push(operation);
          for (const name of namesOf(statement)) listAt(this.mentions, name).push(operation);
        }
      }
    }
  }

  /** The special registers, which nothing writes, and the parameters of a function. */
  private seed({ kind, parameters }: PtxFunction, writers: ReadonlyMap<string, unknown>): void {
    if (kind === "func") for (const { name } of parameters) this.varying.add(name);
    for (const word of this.mentions.keys()) {
      if (word.startsWith("%") && !uniformSpecial.test(word) && !writers.has(word)) this.varying.add(word);
    }
  }

  private spread(regions: Regions<Node>): void {
    for (const word of this.varying) {
      for (const { results } of this.mentions.get(word) ?? [])
        for (const result of results) this.varying.add(result);
      for (const node of this.branches.get(word) ?? []) {
        if (!this.partings.has(node.block)) this.part(node, regions.after(node));
      }
    }
  }

  /** What is written on one side of a parting stays equal only as long as it is used on that side alone. */
  private part(branch: Node, region: ReadonlySet<Node>): void {
    this.partings.set(branch.block, region);
    const sides = new Map<Node, Node | "several">();
    for (const first of branch.successors.filter((next) => region.has(next))) {
      const side = new Set([first]);
      for (const node of side) {
        sides.set(node, sides.has(node) ? "several" : first);
        if (node !== branch) for (const next of node.successors) if (region.has(next)) side.add(next);
      }
    }
    for (const [node, side] of sides) {
      const isElsewhere = (other: Operation) => side === "several" || sides.get(other.node) !== side;
      for (const { results } of this.operations.get(node) ?? []) {
        for (const result of results) {
          if (!this.varying.has(result) && this.mentions.get(result)?.some(isElsewhere))
            this.varying.add(result);
        }
      }
    }
  }
}

const isName = (word: string) => !/^\d/.test(word);

const namesOf = ({ guard, operands }: Statement) => wordsIn(`${guard} ${operands}`).filter(isName);

/** What an unknown instruction has first is taken for its result. */
function resultsOf({ kind, role, operands }: Statement): string[] {
  if (kind !== "instruction" || role === "branch" || role === "table-branch") return [];
  return wordsIn(firstOperand.exec(withoutComments(operands))?.[0] ?? "").filter(isName);
}
