/**
 * Whether two builds of a kernel compute alike.
 *
 * They may come from different versions of ptxas, or differ by probes, so neither the order of their instructions
 * nor their number need be the same: a loop may be unrolled in only one. What can change a result is which products
 * are fused into sums, and what the caches may do with loads and stores.
 */

import type { PtxOrigin } from "../containers/cubin.js";
import type { Operation } from "../containers/machine-code.js";
import type { MachineKernel } from "../containers/machine-kernels.js";

export const isSameCode = (a: MachineKernel, b: MachineKernel) =>
  Buffer.concat(a.code).equals(Buffer.concat(b.code));

/** Where one build has no such access, the other has taken in a function that the kernel may never call. */
export function accessesAlike(a: MachineKernel, b: MachineKernel, kind: "load" | "store"): boolean {
  const [first, second] = [a.policies[kind], b.policies[kind]];
  return first.size === 0 || second.size === 0 || isSameSet(first, second);
}

/**
 * With line tables, each `mul`, `add` and `sub` of the PTX must have become the same operations. Without, the same
 * operations must occur, and equally often if the PTX has anything that `isFusable`.
 */
export function roundsAlike(a: MachineKernel, b: MachineKernel, isFusable: boolean): boolean {
  const occurAlike = (countOf: (count: number) => unknown) =>
    [...a.operations.keys(), ...b.operations.keys()].every(
      (operation) => countOf(a.operations.get(operation) ?? 0) === countOf(b.operations.get(operation) ?? 0),
    );
  const [first, second, none] = [a.outcomes, b.outcomes, new Set<Operation>()];
  if (!first || !second) return occurAlike(isFusable ? Number : Boolean);
  // A sum may be fused in only some turns of an unrolled loop, and then it matters in how many.
  const isMixed = [...first.values()].some(({ size }) => size > 1);
  if (isFusable && isMixed && !occurAlike(Number)) return false;
  // Builds differ in which functions they think that a pointer may lead to.
  const [inFirst, inSecond] = [first, second].map(
    (outcomes) => new Set([...outcomes.keys()].map(functionOf)),
  );
  return [...first.keys(), ...second.keys()]
    .filter((origin) => inFirst.has(functionOf(origin)) && inSecond.has(functionOf(origin)))
    .every((origin) => isSameSet(first.get(origin) ?? none, second.get(origin) ?? none));
}

/** Whether it is certain that no sum of the PTX was fused with a product. */
export function fusesNothing({ operations, outcomes }: MachineKernel): boolean {
  const made = outcomes ? [...outcomes.values()].flatMap((each) => [...each]) : [...operations.keys()];
  return !made.some((operation) => operation.endsWith("fma"));
}

const functionOf = (origin: PtxOrigin) => origin.split(" ")[0];

function isSameSet<Item>(a: ReadonlySet<Item>, b: ReadonlySet<Item>): boolean {
  return a.size === b.size && [...a].every((item) => b.has(item));
}
