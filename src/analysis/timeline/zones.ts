/** Places a launch's zone records in their streams, and deals them to tracks on which they nest. */

import { detailOf, kindOf, Payload, payloadTag, RecordKind, Zone } from "../../records/layout.js";
import type { Kernel } from "../../trace/schema.js";
import { blockLength } from "../launch/hot-loops.js";
import { listByOwner, reusable, type SortColumns, sortColumns, sortRows, type Table } from "./columns.js";
import { StreamIndex } from "./stream-index.js";

const zoneColumns = (rows: number) => ({
  /** A row of the streams. */
  stream: new Int32Array(rows),
  /** An index into the kernel's nodes. */
  node: new Uint16Array(rows),
  start: new Float64Array(rows),
  /** A mark ends where it starts. */
  end: new Float64Array(rows),
  /**
   * Zones on one track of a stream nest or are apart. Track 0 lies within the stream's life. The others have the
   * nodes that overlap, and the few visits that cross another, as on the two sides of a branch.
   */
  track: new Int32Array(rows),
  /** The row of the innermost zone of its track that is around it, or −1; and how many are. */
  outer: new Int32Array(rows),
  depth: new Int32Array(rows),
  /** NaN where there is none. */
  payload: new Float64Array(rows),
});

/** Ordered by stream, then by start, and a zone comes before those inside it. */
export type TimelineZones = Table<ReturnType<typeof zoneColumns>>;

/** What the zones need to know of the streams. */
interface Streams {
  readonly length: number;
  readonly id: Uint32Array;
  readonly start: Float64Array;
  readonly cycles: Float64Array;
  readonly perCycle: Float64Array;
  readonly firstZone: Int32Array;
}

/** More than any node's number, so that a node and a time make one exact key. */
const nodeLimit = detailOf(-1) + 1;

/** Visits sort by their begin, and then by this: the longer first, and a parent before its child. */
const rankOf = (cycles: number, node: number) => node - cycles * nodeLimit;
const cyclesIn = (rank: number, node: number) => (node - rank) / nodeLimit;

/** As `blockLength`, for a loop that has the streams' zones inside it. */
const streamsPerBlock = 64;

/** A tag's kind and detail. */
const withoutKernel = 0xffff;

/** What the hot loops need of a kernel's nodes. */
function factsOf({ sites, nodes }: Kernel) {
  return {
    parents: Int32Array.from(nodes, ({ parent }) => parent),
    overlaps: Uint8Array.from(nodes, ({ overlaps }) => Number(overlaps === true)),
    isMark: Uint8Array.from(nodes, ({ site }) => Number(sites[site].kind === "mark")),
  };
}

type NodeFacts = ReturnType<typeof factsOf>;

export class ZonePlacer {
  /** Visits whose stream has no record, so that their time is unknown. */
  orphans = 0;
  private readonly zoneTable = reusable(zoneColumns);
  /** A row for each slot of the records. */
  private readonly keyTable = reusable(sortColumns);
  private readonly ownerTable = reusable((rows) => ({ owner: new Int32Array(rows) }));
  private readonly streamRows = new StreamIndex();
  /** The slots of the records by which lanes that left a visit late lengthen it. Most kernels have none. */
  private extensions: number[] = [];

  /** Also fills the streams' `firstZone`. `period` is where the records' cycles wrap. */
  place(kernel: Kernel, records: Uint32Array, streams: Streams, period: number): TimelineZones {
    const { firstZone } = streams;
    const facts = factsOf(kernel);
    const keys = this.keyTable(records.length / Zone.words);
    const owners = this.ownerTable(keys.length).owner.subarray(0, keys.length);
    this.orphans = 0;
    this.extensions = [];
    if (keys.length > 0) this.streamRows.fill(streams.id, streams.length);
    for (let from = 0; from < keys.length; from += blockLength) {
      this.readVisits(records, facts, period, keys, owners, from, Math.min(from + blockLength, keys.length));
    }
    listByOwner(owners, streams.length, firstZone, keys.order);
    const zones = this.zoneTable(firstZone[streams.length]);
    const lengthened = this.lengthenings(records, period);
    for (let stream = 0; stream < streams.length && zones.length > 0; stream++) {
      const from = firstZone[stream];
      const to = firstZone[stream + 1];
      if (streams.cycles[stream] >= period) unwrap(records, keys, from, to, period);
      const longest = lengthened?.get(streams.id[stream]);
      if (longest) lengthen(records, keys, from, to, longest);
      sortRows(keys, from, to);
    }
    for (let from = 0; from < streams.length && zones.length > 0; from += streamsPerBlock) {
      addVisits(zones, records, facts, keys, streams, from, Math.min(from + streamsPerBlock, streams.length));
    }
    return zones;
  }

  /** Gives each slot that has a visit its keys and the row of its stream. Any other's owner is −1. */
  private readVisits(
    records: Uint32Array,
    { isMark }: NodeFacts,
    period: number,
    { major, minor }: SortColumns,
    owners: Int32Array,
    from: number,
    to: number,
  ): void {
    let id = 0;
    let owner = this.streamRows.get(id);
    for (let slot = from; slot < to; slot++) {
      const at = slot * Zone.words;
      const kind = kindOf(records[at]);
      const node = detailOf(records[at]);
      if (kind !== RecordKind.zone || node >= isMark.length) {
        if (kind === RecordKind.zoneExtension) this.extensions.push(slot);
        owners[slot] = -1;
        continue;
      }
      // A stream's records come in runs.
      if (id !== (records[at + Zone.stream] | 0)) {
        id = records[at + Zone.stream] | 0;
        owner = this.streamRows.get(id);
      }
      if (owner < 0) this.orphans++;
      owners[slot] = owner;
      major[slot] = records[at + Zone.begin];
      minor[slot] = rankOf(isMark[node] === 1 ? 0 : cyclesOf(records, at, period), node);
    }
  }

  /** By the stream's id and the visit's key: the cycles until its last lane left. */
  private lengthenings(records: Uint32Array, period: number) {
    if (this.extensions.length === 0) return undefined;
    const byStream = new Map<number, Map<number, number>>();
    for (const slot of this.extensions) {
      const at = slot * Zone.words;
      const key = keyOf(records, at);
      const longest = byStream.get(records[at + Zone.stream]) ?? new Map<number, number>();
      byStream.set(records[at + Zone.stream], longest);
      longest.set(key, Math.max(longest.get(key) ?? 0, cyclesOf(records, at, period)));
    }
    return byStream;
  }
}

/** Fills the rows of some streams. Track 0, where nearly all zones go, is followed in local variables. */
function addVisits(
  zones: TimelineZones,
  records: Uint32Array,
  facts: NodeFacts,
  { order, major, minor }: SortColumns,
  streams: Streams,
  from: number,
  to: number,
): void {
  const {
    stream: owners,
    node: nodes,
    start: starts,
    end: ends,
    track,
    outer: outers,
    depth,
    payload,
  } = zones;
  const { parents, overlaps } = facts;
  for (let stream = from; stream < to; stream++) {
    const origin = streams.start[stream];
    const perCycle = streams.perCycle[stream];
    const streamEnd = origin + streams.cycles[stream] * perCycle;
    const last = streams.firstZone[stream + 1];
    let open = -1;
    let openBeside: number[] | undefined;
    for (let row = streams.firstZone[stream]; row < last; row++) {
      const slot = order[row];
      const node = detailOf(records[slot * Zone.words]);
      const start = origin + major[slot] * perCycle;
      const end = origin + (major[slot] + cyclesIn(minor[slot], node)) * perCycle;
      const next = (slot + 1) * Zone.words;
      const hasPayload =
        next < records.length && (records[next + Payload.tag] & withoutKernel) === payloadTag;
      owners[row] = stream;
      nodes[row] = node;
      starts[row] = start;
      ends[row] = end;
      payload[row] = hasPayload ? records[next + Payload.value] : Number.NaN;
      const outer = stillOpen(ends, nodes, outers, open, start, end, parents[node]);
      if (overlaps[node] === 1 || end > (outer < 0 ? streamEnd : ends[outer])) {
        openBeside ??= [];
        putBeside(zones, facts, row, openBeside);
        continue;
      }
      open = row;
      track[row] = 0;
      outers[row] = outer;
      depth[row] = outer < 0 ? 0 : depth[outer] + 1;
    }
  }
}

/** Of the zone `from` and those around it, the innermost that has not ended when a new one starts; or −1. */
function stillOpen(
  ends: Float64Array,
  nodes: Uint16Array,
  outers: Int32Array,
  from: number,
  start: number,
  end: number,
  parent: number,
): number {
  let row = from;
  // One that took no time, just as its parent ended, is still inside it.
  while (row >= 0 && ends[row] <= start && (ends[row] !== end || nodes[row] !== parent)) row = outers[row];
  return row;
}

/** Puts a zone on the first further track that is free, or has its parent around it. `open` has each one's last. */
function putBeside(
  zones: TimelineZones,
  { parents, overlaps }: NodeFacts,
  row: number,
  open: number[],
): void {
  const { start, end, node } = zones;
  const parent = parents[node[row]];
  for (let index = 0; ; index++) {
    const outer = stillOpen(end, node, zones.outer, open[index] ?? -1, start[row], end[row], parent);
    if (outer >= 0 && (overlaps[node[row]] === 1 || node[outer] !== parent || end[row] > end[outer]))
      continue;
    open[index] = row;
    zones.track[row] = index + 1;
    zones.outer[row] = outer;
    zones.depth[row] = outer < 0 ? 0 : zones.depth[outer] + 1;
    return;
  }
}

/** Records are written as zones end, so each takes the period of the counter that keeps them about in order. */
function unwrap(
  records: Uint32Array,
  { order, major }: SortColumns,
  from: number,
  to: number,
  period: number,
) {
  for (let row = from, latestEnd = 0; row < to; row++) {
    const slot = order[row];
    const cycles = cyclesOf(records, slot * Zone.words, period);
    major[slot] += period * Math.max(Math.ceil((latestEnd - period / 8 - major[slot] - cycles) / period), 0);
    latestEnd = major[slot] + cycles;
  }
}

function lengthen(
  records: Uint32Array,
  { order, minor }: SortColumns,
  from: number,
  to: number,
  longest: ReadonlyMap<number, number>,
): void {
  for (let row = from; row < to; row++) {
    const at = order[row] * Zone.words;
    const rank = rankOf(longest.get(keyOf(records, at)) ?? 0, detailOf(records[at]));
    minor[order[row]] = Math.min(minor[order[row]], rank);
  }
}

function cyclesOf(records: Uint32Array, at: number, period: number): number {
  const cycles = records[at + Zone.end] - records[at + Zone.begin];
  return cycles < 0 ? Math.max(cycles + period, 0) : cycles;
}

function keyOf(records: Uint32Array, at: number): number {
  return records[at + Zone.begin] * nodeLimit + detailOf(records[at]);
}
