/**
 * The functions in which a kernel's probes cannot stand. Probes go into copies, so a function that may not be
 * copied gets none. Nor does anything that it calls, or those counts would lack some visits.
 */

import type { Diagnostic } from "../../base/diagnostic.js";
import { markerKind } from "./built-ins.js";
import type { ProgramFlow } from "./flow.js";
import { decodeBytes } from "./literals.js";
import type { Routine } from "./read.js";
import type { Flow } from "./spots.js";

export interface Reach {
  /** Each with the reason. */
  readonly barred: ReadonlyMap<Routine, string>;
  /** About the markers that the planner never sees. */
  readonly problems: Diagnostic[];
  readonly notes: Diagnostic[];
}

export function reachOf(flows: ProgramFlow, kernel: Flow): Reach {
  const { program } = flows;
  const barred = new Map<Routine, string>();
  const bar = (routine: Routine, reason: string | undefined) => {
    if (reason === undefined || barred.has(routine)) return;
    for (const reached of program.reachedFrom([routine]))
      barred.set(reached, barred.get(reached) ?? `${decodeBytes(routine.name)}() ${reason}`);
  };

  const followed = new Set([kernel]);
  for (const { routine, calls } of followed) {
    const known = new Set([...calls.keys()].map((call) => call.part("function").withoutParentheses.start));
    for (const callee of calls.values()) {
      followed.add(callee);
      bar(callee.routine, refusalOfCopy(flows, callee));
    }
    for (const { name } of routine.called.filter(({ start }) => !known.has(start))) {
      for (const callee of program.named(name))
        bar(
          callee,
          "fault" in callee.reading
            ? `cannot be edited: ${callee.reading.fault}`
            : "is overloaded, or called in a way that kclock cannot follow",
        );
    }
  }

  const planned = new Set([...followed].map(({ routine }) => routine));
  const notes: Diagnostic[] = [];
  for (const [routine, reason] of barred) {
    if (planned.has(routine) || !routine.called.some(({ name }) => markerKind(name))) continue;
    const message = `the zones in ${decodeBytes(routine.name)}() cannot be timed: ${reason}`;
    notes.push({ code: "site-not-timed", message, place: program.listing.placeOf(routine.nameAt.start) });
  }
  const imported = [...planned]
    .flatMap(({ called }) => called.map(({ name }) => name))
    .filter((name) => program.isImported(name));
  if (imported.length > 0) {
    const names = [...new Set(imported)].map((name) => `${decodeBytes(name)}()`).join(", ");
    notes.push({
      code: "site-not-timed",
      message: `nothing is timed inside what another unit defines: ${names}`,
      help: "to see inside, compile it with the kernel",
    });
  }
  return { barred, notes, problems: [...planned].flatMap((routine) => flows.problems.get(routine) ?? []) };
}

export const hasStaticVariables = ({ reading, routine }: Flow) =>
  [...reading.variables.values()].some(({ isLasting, offset }) => isLasting && offset > routine.start);

function refusalOfCopy({ program }: ProgramFlow, flow: Flow): string | undefined {
  const { routine, reading } = flow;
  if (program.isRecursive(routine)) return "is recursive";
  if (hasStaticVariables(flow)) return "has a static variable, which must exist only once";
  if (reading.parameters.includes(undefined)) return "has a parameter without a name";
  const isKernelOnly = [...reading.variables.values()].some(
    ({ space, offset }) => (space === "local" || space === "constant") && offset > routine.bodyAt.start,
  );
  return routine.isKernel && isKernelOnly
    ? "is a kernel with local or constant variables, and is called"
    : undefined;
}
