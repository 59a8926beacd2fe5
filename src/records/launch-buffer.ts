/**
 * The memory of one launch, for APIs whose host may not look at a buffer while a kernel uses it. There the
 * ring of `layout.ts` gives way to one buffer a launch, with the same records.
 *
 * It is the kernel's hidden last argument. It starts as zeros, but for `limit`; a null pointer means that
 * nothing is to be written. Since a buffer has one kernel's records only, their tags name none.
 *
 * A probe that finds `cursor` below `limit` claims slots by an atomic add, and writes if they end by the limit.
 * Otherwise it adds to the dropped count. Looking first keeps the cursor from ever wrapping.
 *
 * On a CPU, a kernel without sites does otherwise. Each record's place follows from its work-group's index, and
 * work-group 0 sets the cursor and the dropped count for all. Such a kernel gets no barrier, which would send it
 * another way through the runtime's compiler. The runtime starts a group's work-items in order and ends them in order,
 * so the first can read the clock at its entry, and the last at its exit.
 *
 * On PoCL it gets no probes at all, and is called *bare*: it only gains the argument, and never uses it. The layer
 * reads the clock around each work-group and writes the records (`native/opencl/pocl.hpp`). A probe would stand inside
 * PoCL's loop over the work-items and keep it from being vectorised, so the kernel would take several times as long.
 * Barriers would part the probes from that loop, but PoCL miscompiles some control flow around barriers.
 */

import { slotWords, streamWords } from "./layout.js";

/** Word offsets. `cursor` and `limit` count slots from `records`. Work-group 0 writes `grid`, three words. */
export const LaunchBuffer = {
  cursor: 0,
  limit: 1,
  droppedLow: 2,
  droppedHigh: 3,
  grid: 4,
  records: 8,
} as const;

/** Zones are timed in all the bits of the clock, so a stream's record ends with the high words of its totals. */
export const wideStreamSlots = (nodeCount: number) =>
  Math.ceil((streamWords(nodeCount) + nodeCount) / slotWords);

/** Counted from the record's end, so that a reader need not know how many nodes there are. */
export const highTotalAt = (slots: number, node: number) => slots * slotWords - 1 - node;

/** The high half of a zone's tag says by how many bits its two times were shifted to fit their words. */
export const shiftUnit = 1 << 16;

/** A bare kernel's name. PoCL shows the layer nothing else of a kernel, so it holds what the layer must know. */
export const bareEntry = (bufferIndex: number | string, everyGroup: number | string, entry: string) =>
  `kclockBare_${bufferIndex}_${everyGroup}_${entry}`;
