/**
 * The memory of one launch, for APIs whose host may not look at a buffer while a kernel uses it. There the
 * ring of `layout.ts` gives way to one buffer a launch, with the same records.
 *
 * It is the kernel's hidden last argument. It starts as zeros, but for `limit`; a null pointer means that
 * nothing is to be written. Since a buffer has one kernel's records only, their tags name kernel 0.
 *
 * A probe that finds `cursor` below `limit` claims slots by an atomic add, and writes if they end by the limit.
 * Otherwise it adds to the dropped count. Looking first keeps the cursor from ever wrapping.
 */

/** Word offsets. `cursor` and `limit` count slots from `records`. Work-group 0 writes `grid`, three words. */
export const LaunchBuffer = {
  cursor: 0,
  limit: 1,
  droppedLow: 2,
  droppedHigh: 3,
  grid: 4,
  records: 8,
} as const;
