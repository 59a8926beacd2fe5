/** What in the functions that a kernel reaches stands in the way of probes, or serves them. */

import { KclockError } from "../../base/diagnostic.js";
import { entryIndexOf } from "./blocks.js";
import { type CallGraph, nameOf } from "./kernels.js";
import type { PtxFunction, Variable } from "./module.js";

/**
 * The functions that the kernel must run as they are, each with the reason. Probes go into a copy of a function,
 * and a copy would have variables of its own. Throws if an exit would so go untimed.
 */
export function barredFunctions(calls: CallGraph, entry: PtxFunction): Map<PtxFunction, string> {
  const reached = calls.reach(entry);
  const callees = reached.slice(1);
  const hasIndirect = reached.some((caller) => calls.of(caller).hasIndirect);
  const owning = (...spaces: string[]) =>
    callees.filter(({ variables }) =>
      variables.some(({ space, isExtern }) => spaces.includes(space) && !isExtern),
    );
  const lasting = owning("global", "const");
  // Shared memory lasts only as long as a block, so it matters only if the original may run beside the copy.
  const owners = hasIndirect || lasting.length > 0 ? [...lasting, ...owning("shared")] : [];
  const barred = calls.reach(owners);

  const mayExit = (callee: PtxFunction) => calls.mayExit(callee);
  const untimed = barred.find(mayExit) ?? pointedAt(calls, entry, mayExit).at(0);
  if (untimed) {
    const why = barred.includes(untimed) ? "has variables of its own" : "may be called through a pointer";
    const message = `${nameOf(untimed.symbol)} can end a thread where no probe sees it, since it ${why}`;
    throw new KclockError({ code: "no-probes", message });
  }
  return new Map(barred.map((callee) => [callee, "a function with variables of its own leads there"]));
}

/** The functions that a kernel may call through a pointer. The search is slow, so it is only for those that matter. */
export function pointedAt(
  calls: CallGraph,
  entry: PtxFunction,
  matters: (callee: PtxFunction) => boolean,
): PtxFunction[] {
  if (!calls.reach(entry).some((caller) => calls.of(caller).hasIndirect)) return [];
  return calls.module.functions.filter(
    (callee) => callee.kind === "func" && matters(callee) && isPointedAt(calls, callee),
  );
}

/** Whether its address is in an instruction or an initialiser. */
function isPointedAt(calls: CallGraph, callee: PtxFunction): boolean {
  const { pieces, functions } = calls.module;
  const isInTable = pieces.some(
    ({ kind, text }) => kind === "other" && mentions(text.split("=", 2)[1] ?? "", callee.symbol),
  );
  const takesAddress = ({ body }: PtxFunction) =>
    body.some(({ name, operands }) => !/^call\b/.test(name) && mentions(operands, callee.symbol));
  return isInTable || functions.some(takesAddress);
}

/** Shared memory that the kernel has anyway, and that its entry can name. That of a fixed size comes first. */
export function sharedVariableOf(calls: CallGraph, entry: PtxFunction): Variable | undefined {
  const reached = calls.reach(entry);
  const isShared = ({ space }: Variable) => space === "shared";
  const own = entry.variables.filter(
    (variable) => isShared(variable) && variable.index < entryIndexOf(entry),
  );
  const outer = calls.module.variables.filter(
    (variable) => isShared(variable) && reached.some(({ text }) => mentions(text, variable.name)),
  );
  const all = [...own, ...outer];
  return all.find(({ isExtern }) => !isExtern) ?? all.at(0);
}

/** Whether it uses shared memory whose size a launch gives. */
export function hasDynamicShared(calls: CallGraph, entry: PtxFunction): boolean {
  const functions = calls.mayRun(entry);
  return [calls.module, ...functions]
    .flatMap(({ variables }): readonly Variable[] => variables)
    .filter(({ space, isExtern }) => space === "shared" && isExtern)
    .some(({ name }) => functions.some(({ text }) => mentions(text, name)));
}

function mentions(text: string, name: string): boolean {
  for (let at = text.indexOf(name); at >= 0; at = text.indexOf(name, at + 1)) {
    if (!/[\w$%]/.test(text.charAt(at - 1) + text.charAt(at + name.length))) return true;
  }
  return false;
}
