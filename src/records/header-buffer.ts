/**
 * The memory in which `<kclock/kclock.h>` records. The header's constants are generated from this file.
 *
 * An instrumenter knows a kernel's sites, and numbers them. The header knows only the one in front of it, so its
 * records are those of `layout.ts` with the address of a site's text in place of the number, and the capture
 * finds the tree of zones afterwards.
 *
 * A buffer is the control words, an array of cells, and an arena of slots, all zero at first. A stream claims one
 * cell at entry. Its zones go into chunks of the arena in the order of their begins, and each chunk is followed by a
 * slot that names the next.
 */

import { Stream, Zone } from "./layout.js";

/** Changes whenever a program built with an older header could no longer be recorded. */
export const headerInterface = 1;

/** Every name of the header's own has it, so a kernel with it is one that `KC_SESSION` launches. */
export const headerPrefix = "kc_detail";

/** In the name of the variable through which zones find their buffer. A kernel that uses it records by itself. */
export const recorderPrefix = `${headerPrefix}_recorder`;

/** Holds the path of the library that `KC_SESSION` loads. */
export const sessionLibraryVariable = "KCLOCK_SESSION_LIBRARY";

/** More than the waves that any GPU holds at once; and a prime, so that `--every-group` uses all of them. */
export const leftoverCount = 16381;

/** So many kernels may run at once, and each leave its streams' room to the next. */
export const leftoverWays = 4;

/** Word offsets. The two cursors count cells and slots; a probe looks before it adds, so neither can wrap. */
export const HeaderControl = {
  /** The buffer's own address, by which the host knows that a reset of the device has not taken it away. */
  self: 0,
  everyGroup: 2,
  cellLimit: 3,
  /** Where the arena begins, in words. */
  arena: 4,
  slotLimit: 5,
  /** The records of streams that found no cell. It only grows. */
  dropped: 6,
  /** Where a piece of a site's text is put for the host to read. */
  text: 8,
  /** Not 0 once an OpenMP target region has passed a zone with the context of a block on the host. */
  foreignZones: 24,
  cellCursor: 32,
  slotCursor: 33,
  /** The unused ends of chunks, which later streams take over. */
  leftovers: 64,
  cells: 64 + 2 * leftoverWays * leftoverCount,
} as const;

/** A cell's tag. It is 0 until the cell is complete. */
export const CellKind = { stream: 1, looseZone: 2 } as const;

/** Word offsets. A cell begins as a stream record does. A loose zone, from `KC_ZONE_ANY`, is a stream without zones. */
export const Cell = {
  tag: Stream.tag,
  group: Stream.group,
  subGroup: Stream.subGroup,
  unit: Stream.unit,
  steadyEntry: Stream.steadyEntry,
  steadyExit: Stream.steadyExit,
  cycleExit: Stream.cycles,
  cycleEntry: 12,
  site: 14,
  grid: 16,
  /** The launch's number on a GPU, and the thread on a CPU. */
  owner: 19,
  /** The number that `KC_KERNEL_AT` gave, plus one. */
  index: 20,
  /** 1 where each run of a block is a work-group, and 0 where the language has a grid. */
  isRun: 21,
  /** How many records the stream tried to write, less `reserved`, plus `recordsBias`. */
  records: 22,
  firstChunk: 24,
  /** The slots that it was given at entry. */
  reserved: 26,
  /** How many of its lanes have left, if they did not all at once. */
  departed: 27,
  words: 28,
} as const;

export const recordsBias = 2 ** 30;

/** Word offsets. A chunk is named by the slot after its last. */
export const Chunk = { end: 0, slots: 1 } as const;

/**
 * Word offsets. A GPU's slot ends before the high words of the times. A CPU's thread outlives 32 bits of its clock in
 * a second, so there a slot is twice as large.
 */
export const HeaderZone = {
  site: Zone.tag,
  begin: Zone.begin,
  end: Zone.end,
  beginHigh: 4,
  endHigh: 5,
} as const;

/** In place of a site: the record's `begin` is the payload of the next one. */
export const payloadSite = 1;

/** A site's text is followed by this many zeros, so that it can be read in pieces of this size. */
export const textPieceBytes = 64;

/** What a device found out about its clocks: indices of 64-bit numbers. */
export const Survey = {
  /** As the header knows them: 32 where the driver decides, and 0 where there is no such clock. */
  cycleBits: 0,
  steadyBits: 1,
  /** Zones are timed by the steady clock itself. */
  isOneClock: 2,
  cycleStep: 3,
  steadyStep: 4,
  /** One interval on both clocks. */
  cycles: 5,
  steadyTicks: 6,
  /** The time of `surveyReads` reads. */
  readCycles: 7,
  cycleReading: 8,
  steadyReading: 9,
  isCpu: 10,
  /** The buffer in which that code already records. */
  recorder: 11,
  slotWords: 12,
  words: 13,
} as const;

export const surveyReads = 16;

/** What the header asks of the library. The last three drain every buffer. */
export const Request = { isRecording: 0, open: 1, launch: 2, unload: 3, end: 4 } as const;
