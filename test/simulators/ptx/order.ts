/**
 * Which lanes of a diverged warp go first, so that they meet again as early as they can: those that are
 * earliest in a topological order of the code. The order of the text will not do, since compilers move
 * blocks behind the `ret`. Nor will post-dominators, since one early exit would keep all other lanes apart.
 *
 * Each loop gets an extra node, its latch, after all of its body and before all of its exits. Lanes that
 * go round again rank there, so they wait for the rest of their iteration.
 */

import type { Instruction, Operand, Scope } from "./syntax.ts";
import { fail } from "./tokens.ts";

function labelled(scope: Scope, name: string) {
  const label = scope.find(name);
  return label?.kind === "label" ? label.pc : fail(`there is no label ${name}`);
}

/** Where a `bra` or `brx.idx` can go. */
export function targetsOf({ operands, scope }: Instruction) {
  const { name } = operands.at(-1) as Operand & { kind: "name" };
  const table = scope.find(name);
  return (table?.kind === "targets" ? table.labels : [name]).map((label) => labelled(scope, label));
}

function successorsOf(instruction: Instruction, pc: number) {
  const [name] = instruction.opcode.split(".");
  const jumps = name === "bra" || name === "brx" ? targetsOf(instruction) : [];
  const ends = ["bra", "brx", "ret", "exit", "trap"].includes(name) && !instruction.guard;
  return ends ? jumps : [...jumps, pc + 1];
}

/** The times at which a depth-first search from node 0 enters and leaves each node. */
function search(successors: number[][]) {
  const [entered, left] = [0, 0].map(() => new Int32Array(successors.length));
  const pending = [0];
  for (let time = 1; pending.length > 0; time++) {
    const node = pending.pop() as number;
    if (node < 0) left[~node] = time;
    else if (!entered[node]) {
      entered[node] = time;
      pending.push(~node, ...successors[node].toReversed());
    }
  }
  const isUnder = (node: number, top: number) => entered[top] <= entered[node] && left[node] <= left[top];
  return { left, isUnder };
}

/** Gives the rank of lanes that have come to `to` from `from`. The lowest goes first. */
export function rankingOf(body: Instruction[]) {
  const successors = body.map(successorsOf);
  const { isUnder } = search(successors);
  const nodeOf = (from: number, to: number) => (isUnder(from, to) ? body.length + to : to);
  const predecessors = body.map((): number[] => []);
  for (const [from, all] of successors.entries()) for (const to of all) predecessors[to].push(from);

  const exitsOfLoop = (header: number) => {
    const members = new Set(predecessors[header].filter((from) => isUnder(from, header)));
    for (const member of members) {
      for (const from of predecessors[member])
        if (member !== header && isUnder(from, header)) members.add(from);
    }
    return [...members].flatMap((from) =>
      successors[from].filter((to) => !members.has(to)).map((to) => nodeOf(from, to)),
    );
  };

  const forward = successors.map((all, from) => all.map((to) => nodeOf(from, to)));
  const { left } = search([...forward, ...body.map((_, header) => exitsOfLoop(header))]);
  return (from: number | undefined, to: number) => -left[from === undefined ? to : nodeOf(from, to)];
}
