/** What probes did to a kernel's machine code, where an assembler tells. What is optional is absent where it is unknown. */

export interface Usage {
  /** For each lane. */
  readonly registers: number;
  /** The fewest registers that `setmaxnreg` leaves a lane, if the kernel has that instruction. */
  readonly registerLimit?: number | undefined;
  /** What its instructions store to memory and load again for want of registers. */
  readonly spillBytes: number;
  /** For each lane, along the deepest chain of calls. */
  readonly stackBytes?: number | undefined;
  /** For each block, without what a launch adds. */
  readonly sharedBytes?: number | undefined;
  /** The most warps that an SM can hold with so many registers. */
  readonly residentWarps?: number | undefined;
  /** The most blocks of `blockWarps` that an SM can hold. */
  readonly residentBlocks?: number | undefined;
  /** Without padding. */
  readonly instructions: number;
}

export interface Footprint {
  readonly before: Usage;
  readonly after: Usage;
  readonly blockWarps?: number | undefined;
  /** The most blocks that an SM can hold however small they are. Unknown if launches give the kernel shared memory. */
  readonly mostBlocks?: number | undefined;
}

/** With the resident blocks for this size of block. */
export function forBlocksOf(blockWarps: number | undefined, footprint: Footprint): Footprint {
  const { before, after, mostBlocks } = footprint;
  if (!blockWarps || mostBlocks === undefined) return footprint;
  const completed = (usage: Usage): Usage => ({
    ...usage,
    residentBlocks: usage.residentWarps && Math.min(mostBlocks, Math.floor(usage.residentWarps / blockWarps)),
  });
  return { before: completed(before), after: completed(after), blockWarps, mostBlocks };
}
