/** The basic blocks of a PTX function, and the spots between its statements at which code can be added. */

import { KclockError } from "../../base/diagnostic.js";
import { enforce, limits, tally } from "../../base/limits.js";
import { findLabel, type PtxFunction, type Statement, withoutComments, wordsIn } from "./module.js";
import type { Role } from "./roles.js";

/** Without `guarded`, the gap before a statement. */
export interface Spot {
  readonly function: PtxFunction;
  readonly index: number;
  /** Only for the lanes that run the statement: just before it, or just after. */
  readonly guarded?: "before" | "after";
  /** At `brx.idx`: only for the lanes with this index. */
  readonly choice?: number;
  /** The instruction that takes those lanes on, so that their code lies outside the loop that they leave. */
  readonly onwards?: string;
}

export interface Edge {
  readonly spot: Spot;
  /** Nothing if the lanes leave the function, or end. */
  readonly to: Block | undefined;
}

export interface Block {
  /** Its statements are those from `start` up to but without `end`. */
  readonly start: number;
  readonly end: number;
  readonly edges: Edge[];
}

export interface Blocks {
  /** The first is the entry, to which no branch leads. Blocks that cannot be reached are left out. */
  readonly blocks: readonly Block[];
  /** Where a thread ends. */
  readonly exits: readonly Spot[];
  /** Where a `.func` returns. */
  readonly returns: readonly Spot[];
}

const jumps = new Set<Role | undefined>(["branch", "table-branch", "return", "exit", "trap"]);

/** The gap after a function's declarations, which every thread passes once. */
export function entryIndexOf({ body }: PtxFunction): number {
  return body.findIndex(({ kind }, index) => index > 0 && kind !== "directive");
}

export function blocksOf(source: PtxFunction): Blocks {
  return new BlockFinder(source).find();
}

class BlockFinder {
  private readonly byStart = new Map<number, Block>();
  private readonly exits: Spot[] = [];
  private readonly returns: Spot[] = [];
  /** Many branches may share one long table. */
  private readonly countTargets = tally(limits.parts);

  constructor(private readonly source: PtxFunction) {
    const { body } = source;
    const starts = new Set([0, entryIndexOf(source)]);
    for (let index = 0; index < body.length; index++) {
      if (!jumps.has(body[index].role)) continue;
      starts.add(index + 1);
      for (const label of this.labelsOf(body[index])) starts.add(this.resolve(label, body[index]));
      enforce(limits.blocks, starts.size);
    }
    const sorted = [...starts].sort((a, b) => a - b);
    for (const [number, start] of sorted.entries()) {
      this.byStart.set(start, { start, end: sorted[number + 1] ?? body.length, edges: [] });
    }
  }

  find(): Blocks {
    const reached = new Set([...this.byStart.values()].slice(0, 1));
    for (const block of reached) {
      this.addEdges(block);
      for (const { to } of block.edges) if (to) reached.add(to);
    }
    return {
      blocks: [...reached].sort((a, b) => a.start - b.start),
      exits: this.exits,
      returns: this.returns,
    };
  }

  private addEdges(block: Block): void {
    const { source } = this;
    const index = block.end - 1;
    const last = source.body[index];
    const { role } = last;
    const taken = (onwards: string, choice?: number): Spot => {
      if (choice !== undefined) return { function: source, index, guarded: "before", choice, onwards };
      return last.guard
        ? { function: source, index, guarded: "before", onwards }
        : { function: source, index };
    };
    if (block.end === source.body.length) {
      this.addLeaving(block, { function: source, index }, "return");
      return;
    }
    if (role === "return" || role === "exit") this.addLeaving(block, taken(`${last.name};`), role);
    else if (role === "trap") block.edges.push({ spot: taken("trap;"), to: undefined });
    for (const [number, label] of this.labelsOf(last).entries()) {
      const to = this.byStart.get(this.resolve(label, last));
      const choice = role === "table-branch" ? number : undefined;
      // Compilers send every `return` to one `ret`. Each gets a probe of its own here: at a common one, the lanes
      // that left early would be held up for the others, who may be waiting at a barrier for them to end.
      if (source.kind === "entry" && this.onlyEnds(to)) {
        this.addLeaving(block, { ...taken("ret;", choice), guarded: "before", onwards: "ret;" }, "return");
      } else block.edges.push({ spot: taken(`bra ${label};`, choice), to });
    }
    if (!jumps.has(role) || last.guard) {
      block.edges.push({ spot: { function: source, index: block.end }, to: this.byStart.get(block.end) });
    }
  }

  private addLeaving(block: Block, spot: Spot, role: "return" | "exit"): void {
    block.edges.push({ spot, to: undefined });
    (role === "exit" || this.source.kind === "entry" ? this.exits : this.returns).push(spot);
  }

  /** Whether the thread ends at once from there. */
  private onlyEnds(block: Block | undefined): boolean {
    const { body } = this.source;
    let index = block?.start ?? 0;
    while (index < body.length && body[index].kind !== "instruction") index++;
    if (index === body.length) return true;
    const { role } = body[index];
    return !body[index].guard && (role === "return" || role === "exit");
  }

  private labelsOf(jump: Statement): string[] {
    const { role } = jump;
    if (role !== "branch" && role !== "table-branch") return [];
    const label = wordsIn(jump.operands).at(-1) ?? "";
    if (role === "branch") return [label];
    const table = this.source.body[this.resolve(label, jump) + 1];
    if (table.name !== ".branchtargets") throw this.malformed(`${label} is no list of .branchtargets`);
    // `L<3>` stands for L0, L1 and L2.
    return withoutComments(table.operands)
      .split(",")
      .flatMap((item) => {
        const [, stem, count] = /^\s*(\S+?)\s*<\s*(\d{1,5})\s*>/.exec(item) ?? [];
        this.countTargets(stem ? Number(count) : 1);
        return stem ? Array.from({ length: Number(count) }, (_, number) => stem + number) : item.trim();
      });
  }

  private resolve(label: string, { scope }: Statement): number {
    const index = findLabel(label, scope);
    if (index === undefined) throw this.malformed(`the label ${JSON.stringify(label)} is not defined`);
    return index;
  }

  private malformed(what: string): KclockError {
    const message = `the PTX is malformed: in ${this.source.symbol}, ${what}`;
    return new KclockError({ code: "bad-ptx", message, help: "check that ptxas accepts it" });
  }
}
