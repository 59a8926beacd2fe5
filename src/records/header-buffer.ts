/**
 * The memory in which `<kclock/kclock.h>` records. The header's constants are generated from this file.
 *
 * An instrumenter knows a kernel's sites, and nests them before it runs. The header knows only the one in front of it,
 * so each stream grows a tree of its own, whose nodes name their sites by the address of a text.
 *
 * A buffer is the control words and three pools of blocks, all zero at first. A stream claims a cell at entry, a node
 * for each place in its tree, and under `--timeline` chunks for its events. A block is named by its offset in words
 * from the buffer's start, so 0 is none.
 */

import { Stream } from "./layout.js";

/** Changes whenever a program built with an older header could no longer be recorded. */
export const headerInterface = 2;

/** Every name of the header's own has it, so a kernel with it is one that `KC_SESSION` launches. */
export const headerPrefix = "kc_detail";

/** In the name of the variable through which zones find their buffer. A kernel that uses it records by itself. */
export const recorderPrefix = `${headerPrefix}_recorder`;

/** Holds the path of the library that `KC_SESSION` loads. */
export const sessionLibraryVariable = "KCLOCK_SESSION_LIBRARY";

/** More than the waves that any GPU holds at once; and a prime, so that `--every-group` uses all of them. */
export const directorySize = 16381;

/** Word offsets in the description of a pool. A claim looks before it adds, so the cursor cannot wrap. */
export const Pool = {
  first: 0,
  blockWords: 1,
  limit: 2,
  cursor: 3,
  /** The rest is for a buffer in the program's own memory, whose blocks are used again while streams run. */
  freed: 4,
  /** With so many blocks in use, the buffer is drained. */
  drainAt: 5,
  /** The first free block, and a count of the changes to that. */
  freeList: 6,
  words: 8,
} as const;

/** Word offsets. What every zone reads shares no cache line with what every stream writes. */
export const HeaderControl = {
  /** The buffer's own address, by which the host knows that a reset of the device has not taken it away. */
  self: 0,
  everyGroup: 2,
  keepsVisits: 3,
  /** In the program's own memory, the session library's function that does what `Help` lists. Otherwise 0. */
  helper: 4,
  /** Tells the streams of this buffer from those that were running when it replaced another, as at a fork. */
  epoch: 6,
  /** The library's own: its key for each thread's stream, and where its lists' links and the `Texts` are. */
  threadKey: 7,
  links: 8,
  texts: 9,
  /** Not 0 in a forked child that has no session yet. */
  isForked: 10,
  /** Not 0 once an OpenMP target region has passed a zone with the context of a block on the host. */
  foreignZones: 11,
  /** Not 0 once a thread has passed a zone with the context of another. */
  sharedZones: 12,
  /** Where a piece of a site's text is put for the host to read. */
  text: 16,
  /** The streams that were not recorded for want of room. It only grows. */
  dropped: 32,
  /** The visits of `KC_ZONE_ANY` outside any stream, and the site of one. */
  orphans: 34,
  orphanSite: 36,
  arrivals: 38,
  /** The first of the cells that are complete, in the program's own memory. */
  finished: 39,
  cellPool: 40,
  nodePool: 48,
  chunkPool: 56,
  /** By a stream's identity, the newest cell. That is how `KC_ZONE_ANY` finds its stream on a device. */
  directory: 64,
  words: 64 + directorySize + 3,
} as const;

/** What the recorder asks of the library's helper. */
export const Help = { makeRoom: 0, claim: 1, finish: 2, keepText: 3, getStream: 4, setStream: 5 } as const;

/** A stream's nodes are in 2 to this power lists, by their parent and site. */
export const bucketBits = 3;

/** Word offsets. A cell begins as a stream record does. Its tag is 0 until it is complete. */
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
  arrival: 22,
  /** Where room is short, a work-group is kept only if its lot begins with `thinning` bits of 0. */
  lot: 23,
  thinning: 24,
  nodes: 25,
  /** The newest chunk. In a message, the number of chunks. */
  chunks: 26,
  /** A zone found no node, because the pool had none or because the stream had `mostNodes`. */
  isStarved: 27,
  isCrowded: 28,
  /** A message has the words before this one. */
  sent: 29,
  /** The number of the drain that sent it, from 1. */
  drain: 29,
  visitThinning: 30,
  identity: 31,
  /** The next cell in the directory, plus one. It is 0 until that is known. */
  older: 32,
  /** Only ever written, to make a clock read wait for a barrier. */
  scratch: 33,
  buckets: 34,
  /** For each lane, the node of its innermost open zone; the cell itself if it has none; and 0 if it is not inside. */
  lanes: 34 + 2 ** bucketBits,
} as const;

/** Four times the zones that a kernel can have, since zones of one name, and zones that overlap, take several. */
export const mostNodes = 1024;

/** Word offsets. A node is one site under one chain of open zones, in one stream. */
export const ZoneNode = {
  site: 0,
  count: 2,
  total: 4,
  /** Up to when the total is counted. */
  since: 6,
  parent: 8,
  /** In its bucket. */
  next: 9,
  /** For a `KC_BEGIN`, a hash of its name, by which a `KC_END` finds it. Otherwise 0. */
  name: 10,
  flags: 11,
  /** How many visits are open. A `KC_BEGIN` of a name that is open adds to this, and takes no node. */
  depth: 12,
  /** Bit n: it outlasted the zone n places above it. Bit 0: it overlapped itself, or a zone further above. */
  crossed: 13,
  /** Not 0 if it overlapped itself and was still open when the stream ended. */
  isUnended: 14,
  /** Its number in its stream, from 1, and in the high half its parent's. */
  numbers: 15,
  words: 16,
} as const;

export const NodeFlag = { open: 1, logged: 2, repeated: 4 } as const;

/** Word offsets. `used` counts events, and goes on counting those that did not fit. */
export const Chunk = { older: 0, used: 1, events: 2, words: 32 } as const;

/** An event has two words: 48 bits of the clock or a payload, its node's number, and its kind in the top bits. */
export const EventBits = { node: 16, kind: 28 } as const;

/** A `join` is a begin by lanes that find others in the zone. A payload is that of the next event. */
export const EventKind = { begin: 1, join: 2, end: 3, payload: 4 } as const;

/**
 * Word offsets in the copies of the sites' texts, which outlive the program. The table has offsets from here, each of
 * an address that is followed by its text and a zero.
 */
export const Texts = { cursor: 0, table: 1, entries: 1 << 14, words: 1 << 19 } as const;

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
  cellWords: 12,
  words: 13,
} as const;

export const surveyReads = 16;

/** What the header asks of the library. The last four drain: `makeRoom` one buffer, and the others every buffer. */
export const Request = { isRecording: 0, open: 1, launch: 2, unload: 3, end: 4, makeRoom: 5 } as const;
