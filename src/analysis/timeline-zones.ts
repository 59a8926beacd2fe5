/** Places a launch's zone records in their streams, and deals them to tracks on which they nest. */

import { detailOf, kindOf, Payload, payloadTag, RecordKind, Zone } from "../probes/layout.js";
import type { Kernel } from "../trace/schema.js";
import { listByOwner, reusable, sortColumns, sortRows, type Table } from "./timeline-columns.js";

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
  /** How many zones of its track are around it. */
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

/** A tag's kind and detail. */
const withoutKernel = 0xffff;

export class ZonePlacer {
  /** Visits whose stream has no record, so that their time is unknown. */
  orphans = 0;
  private readonly zoneTable = reusable(zoneColumns);
  private readonly slotTable = reusable((rows) => ({
    owner: new Int32Array(rows),
    listed: new Int32Array(rows),
  }));
  private readonly streamTable = reusable((rows) => ({ firstListed: new Int32Array(rows) }));
  private readonly visitTable = reusable((rows) => ({
    ...sortColumns(rows),
    at: new Int32Array(rows),
    end: new Float64Array(rows),
  }));
  private readonly tracks = new Tracks();

  /** Also fills the streams' `firstZone`. `period` is where the records' cycles wrap. */
  place(kernel: Kernel, records: Uint32Array, streams: Streams, period: number): TimelineZones {
    const slots = this.slotTable(records.length / Zone.words);
    const { firstListed } = this.streamTable(streams.length);
    const owners = slots.owner.subarray(0, slots.length);
    this.orphans = findOwners(records, kernel.nodes.length, streams, owners);
    listByOwner(owners, streams.length, firstListed, slots.listed);
    const zones = this.zoneTable(firstListed[streams.length]);
    const isMark = kernel.nodes.map(({ site }) => kernel.sites[site].kind === "mark");
    zones.length = 0;
    for (let stream = 0; stream < streams.length; stream++) {
      streams.firstZone[stream] = zones.length;
      if (firstListed[stream] === firstListed[stream + 1]) continue;
      const listed = slots.listed.subarray(firstListed[stream], firstListed[stream + 1]);
      const visits = this.visitsOf(records, listed, isMark, period, streams.cycles[stream] >= period);
      this.addVisits(zones, kernel, records, visits, streams, stream);
    }
    streams.firstZone[streams.length] = zones.length;
    return zones;
  }

  /** One stream's visits in cycles, sorted. `major` is the begin. */
  private visitsOf(
    records: Uint32Array,
    slots: Int32Array,
    isMark: readonly boolean[],
    period: number,
    wraps: boolean,
  ) {
    const visits = this.visitTable(slots.length);
    const lengthened = lengthenings(records, slots, period);
    let count = 0;
    let latestEnd = 0;
    for (let index = 0; index < slots.length; index++) {
      const at = slots[index] * Zone.words;
      if (kindOf(records[at]) !== RecordKind.zone) continue;
      const node = detailOf(records[at]);
      const cycles = cyclesOf(records, at, period);
      let begin = records[at + Zone.begin];
      if (wraps) {
        // Records are written as zones end, so each takes the turn of the counter that keeps them about in order.
        begin += period * Math.max(Math.ceil((latestEnd - period / 8 - begin - cycles) / period), 0);
        latestEnd = begin + cycles;
      }
      const longest = lengthened ? Math.max(cycles, lengthened.get(keyOf(records, at)) ?? 0) : cycles;
      const end = isMark[node] ? begin : begin + longest;
      visits.order[count] = count;
      visits.at[count] = at;
      visits.end[count] = end;
      visits.major[count] = begin;
      visits.minor[count++] = node - (end - begin) * nodeLimit;
    }
    visits.length = count;
    sortRows(visits, 0, count);
    return visits;
  }

  private addVisits(
    zones: TimelineZones,
    { nodes }: Kernel,
    records: Uint32Array,
    visits: ReturnType<ZonePlacer["visitsOf"]>,
    streams: Streams,
    stream: number,
  ): void {
    const origin = streams.start[stream];
    const perCycle = streams.perCycle[stream];
    this.tracks.reset(origin + streams.cycles[stream] * perCycle);
    for (let index = 0; index < visits.length; index++) {
      const visit = visits.order[index];
      const at = visits.at[visit];
      const next = at + Zone.words;
      const hasPayload =
        next < records.length && (records[next + Payload.tag] & withoutKernel) === payloadTag;
      const row = zones.length++;
      zones.stream[row] = stream;
      zones.node[row] = detailOf(records[at]);
      zones.start[row] = origin + visits.major[visit] * perCycle;
      zones.end[row] = origin + visits.end[visit] * perCycle;
      zones.payload[row] = hasPayload ? records[next + Payload.value] : Number.NaN;
      this.tracks.add(zones, row, nodes);
    }
  }
}

/** The zones that are open on each track of one stream. */
class Tracks {
  private readonly open: number[][] = [];
  private used = 0;
  private streamEnd = 0;

  reset(streamEnd: number): void {
    for (; this.used > 0; this.used--) this.open[this.used - 1].length = 0;
    this.streamEnd = streamEnd;
  }

  /** Fills in the zone's track and depth. */
  add(zones: TimelineZones, row: number, nodes: Kernel["nodes"]): void {
    const { start, end, node } = zones;
    const { parent, overlaps } = nodes[node[row]];
    for (let track = overlaps || end[row] > this.streamEnd ? 1 : 0; ; track++) {
      for (; this.used <= track; this.used++) this.open[this.used] ??= [];
      const open = this.open[track];
      for (; open.length > 0; open.pop()) {
        const outer = open[open.length - 1];
        // One that took no time, just as its parent ended, is still inside it.
        if (end[outer] > start[row] || (end[outer] === end[row] && node[outer] === parent)) break;
      }
      if (open.length > 0) {
        const outer = open[open.length - 1];
        if (end[row] > end[outer] || (track > 0 && (overlaps || node[outer] !== parent))) continue;
      }
      zones.track[row] = track;
      zones.depth[row] = open.length;
      open.push(row);
      return;
    }
  }
}

/** Gives each slot the row of its stream, or −1. Returns how many visits have no stream. */
function findOwners(records: Uint32Array, nodeCount: number, streams: Streams, owners: Int32Array): number {
  if (owners.length === 0) return 0;
  const rows = new Map<number, number>();
  for (let row = 0; row < streams.length; row++) rows.set(streams.id[row] | 0, row);
  let orphans = 0;
  let id = 0;
  let row = rows.get(id) ?? -1;
  for (let slot = 0, at = 0; slot < owners.length; slot++, at += Zone.words) {
    const kind = kindOf(records[at]);
    owners[slot] = -1;
    if (kind < RecordKind.zone || detailOf(records[at]) >= nodeCount) continue;
    // A stream's records come in runs.
    if ((records[at + Zone.stream] | 0) !== id) {
      id = records[at + Zone.stream] | 0;
      row = rows.get(id) ?? -1;
    }
    owners[slot] = row;
    if (row < 0 && kind === RecordKind.zone) orphans++;
  }
  return orphans;
}

function cyclesOf(records: Uint32Array, at: number, period: number): number {
  const cycles = records[at + Zone.end] - records[at + Zone.begin];
  return cycles < 0 ? Math.max(cycles + period, 0) : cycles;
}

function keyOf(records: Uint32Array, at: number): number {
  return records[at + Zone.begin] * nodeLimit + detailOf(records[at]);
}

/** The cycles until the last lane left, for each visit that its lanes left at different times. Most have none. */
function lengthenings(records: Uint32Array, slots: Int32Array, period: number) {
  let longest: Map<number, number> | undefined;
  for (let index = 0; index < slots.length; index++) {
    const at = slots[index] * Zone.words;
    if (kindOf(records[at]) !== RecordKind.zoneExtension) continue;
    const key = keyOf(records, at);
    longest ??= new Map();
    longest.set(key, Math.max(longest.get(key) ?? 0, cyclesOf(records, at, period)));
  }
  return longest;
}
