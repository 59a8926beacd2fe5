/** Finds in OpenCL C what `../common/pocl.ts` describes, and what only the older PoCL gets wrong. */

import { LoopNest } from "../../planner/loops.js";
import { type Oddity, oddCycleIn } from "../common/pocl.js";
import { collectiveFunction, neverReturns } from "./built-ins.js";
import type { ProgramFlow } from "./flow.js";
import { decodeBytes } from "./literals.js";
import type { Mention, Program, Routine } from "./read.js";
import type { Block, Flow } from "./spots.js";
import type { Syntax } from "./syntax.js";
import type { Uniformity } from "./uniformity.js";

/** An old one lacks the work-group compiler `cbs`. */
export type Pocl = "old" | "new";

/** PoCL has no macro for its version. `leader.cl` makes the same test. */
export const poclMacros = ["POCL_DEVICE_ADDRESS_BITS", "__clang_major__"] as const;

export function poclOf(macros: ReadonlyMap<string, string>): Pocl | undefined {
  const [isPocl, clang] = poclMacros;
  if (!macros.has(isPocl)) return undefined;
  return Number(macros.get(clang)) < 16 ? "old" : "new";
}

/** What PoCL may miscompile with any probe. */
export function oddityOf(flows: ProgramFlow, kernel: Flow): Oddity | undefined {
  const { program } = flows;
  for (const routine of program.reachedFrom([kernel.routine])) {
    const flow = flows.of(routine);
    if (!flow) return at(program, routine.nameAt, "a function that kclock cannot read");
    const oddity = oddCallIn(program, routine) ?? oddCycleIn(flow);
    if (oddity) return oddity;
  }
  return undefined;
}

/** What an old PoCL may miscompile only in a kernel with barriers. */
export function oldOddityOf(flows: ProgramFlow, kernel: Flow, uniformity: Uniformity): Oddity | undefined {
  const { program } = flows;
  const reached = [...program.reachedFrom([kernel.routine])].flatMap((routine) => flows.of(routine) ?? []);
  return ladderIn(program, kernel, reached) ?? sharedForkIn(flows, reached, uniformity);
}

const at = ({ listing }: Program, { start }: { start: number }, what: string): Oddity => ({
  what,
  place: listing.placeOf(start),
});

function oddCallIn(program: Program, { called }: Routine): Oddity | undefined {
  const call = called.find(({ name }) => neverReturns.test(name) || program.isImported(name));
  if (!call) return undefined;
  const whose = program.isImported(call.name) ? "another unit's " : "";
  return at(program, call, `a call of ${whose}${decodeBytes(call.name)}()`);
}

/** With fewer, the optimiser makes branches of a switch again. */
const fewestFullCases = 4;

/**
 * A switch whose cases cover every value has an exit that is never taken, and an old PoCL lets the first work-item
 * choose its case for all. The optimiser makes switches of tests for equality, also of a single one that it
 * repeats, by unrolling a loop or inlining a function.
 */
function ladderIn(program: Program, kernel: Flow, flows: readonly Flow[]): Oddity | undefined {
  const { listing } = program;
  const isLiteral = (node: Syntax) => /_literal$/.test(node.withoutParentheses.type);
  const valuesIn = (node: Syntax) => {
    if (node.type === "case_statement") return node.children.filter(({ role }) => role === "value");
    if (!["==", "!="].includes(node.child("operator")?.type ?? "")) return [];
    return [isLiteral(node.part("left")) ? node.part("left") : node.part("right")];
  };
  // A bare condition is a test for zero.
  const values = new Set(["0"]);
  for (const { reading, routine } of flows) {
    for (const value of reading.body.all("case_statement", "binary_expression").flatMap(valuesIn)) {
      values.add(listing.codeOf(value));
      if (values.size >= fewestFullCases)
        return at(program, value, "a switch, or tests that may become one,");
    }
    const loops = reading.body.all("for_statement", "while_statement", "do_statement");
    const repeated = routine === kernel.routine ? loops.map((loop) => loop.part("body")) : [reading.body];
    const moving = repeated
      .flatMap((body) => body.all("binary_expression"))
      .flatMap(valuesIn)
      .find((value) => !isLiteral(value));
    if (moving) return at(program, moving, "a repeated test that may become a switch");
  }
  return undefined;
}

/**
 * An old PoCL copies what follows a conditional barrier once for each way that leads out of the branch, and
 * work-items that part inside then never meet again. Once a kernel has a barrier, it adds its own to every loop that
 * all work-items go round alike. So neither may depend on a branch that they may all take together.
 */
function sharedForkIn(
  flows: ProgramFlow,
  reached: readonly Flow[],
  uniformity: Uniformity,
): Oddity | undefined {
  const { program } = flows;
  const nests = new Map(reached.map((flow) => [flow.routine, new LoopNest(flow)]));
  const mayWait = ({ name }: Mention) =>
    collectiveFunction.test(name) ||
    program.isImported(name) ||
    program.named(name).some((routine) => nests.get(routine)?.loops.size);
  for (const flow of reached) {
    const nest = nests.get(flow.routine) as LoopNest<Block["exit"]>;
    for (const fork of flow.blocks.filter((block) => block.successors.length > 1 && !block.isLoopTest)) {
      if (!uniformity.mayBranchTogether(fork)) continue;
      const mayHoldBarrier = (block: Block) => {
        const loop = nest.loops.get(block);
        return (loop && !nest.contains(loop, fork)) || block.callsFrom(program).some(mayWait);
      };
      if ([...uniformity.regionsOf(flow).after(fork)].some(mayHoldBarrier))
        return { what: "a loop or a barrier that depends on the branch", place: fork.place };
    }
  }
  return undefined;
}
