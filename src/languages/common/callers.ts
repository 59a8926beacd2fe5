/** The functions of `roots`, and all from which one of them can be reached. */
export function withCallers<T>(roots: Iterable<T>, calls: Iterable<readonly [caller: T, callee: T]>): Set<T> {
  const callers = new Map<T, Set<T>>();
  for (const [caller, callee] of calls)
    callers.set(callee, (callers.get(callee) ?? new Set<T>()).add(caller));
  const reached = new Set(roots);
  for (const callee of reached) for (const caller of callers.get(callee) ?? []) reached.add(caller);
  return reached;
}
