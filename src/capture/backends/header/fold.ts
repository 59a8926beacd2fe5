/** Writes a launch of the header's as an instrumenter's probes would have written it. */

import { Cell } from "../../../records/header-buffer.js";
import {
  cycleShiftFor,
  Payload,
  payloadTag,
  RecordKind,
  Stream,
  slotWords,
  streamWords,
  tagOf,
  unknownTotal,
  Zone,
} from "../../../records/layout.js";
import type { Launch, Records } from "../../../trace/schema.js";
import type { InferredLaunch } from "./launches.js";
import type { Paths } from "./paths.js";
import { lifeOf, longAt, Row, type Streams, Total } from "./streams.js";
import { leftOut, type ZoneTree } from "./tree.js";
import { visitsOf } from "./visits.js";

export interface Folded {
  readonly records: Records;
  /** The records count in units of 2 to this power cycles, so that the longest total fits its word. */
  readonly cycleShift: number;
  /** The visits that the totals have and the timeline lacks. */
  readonly droppedVisits: number;
  readonly moreVisits: NonNullable<Launch["moreVisits"]>;
}

export interface Zones {
  readonly streams: Streams;
  readonly paths: Paths;
  readonly tree: ZoneTree;
}

/** A stream record has one word for a count. */
const mostVisits = 2 ** 32 - 1;

/** Also grows the tree. */
export function fold(
  launch: InferredLaunch,
  zones: Zones,
  { cycleBits, timeline }: { cycleBits: number; timeline: boolean },
): Folded {
  const { rows, numbers } = launch;
  const { streams, paths, tree } = zones;
  const { words } = streams;
  paths.decideOverlaps();
  const sums = new Sums(zones);
  let longest = 1;
  for (const row of rows) longest = Math.max(longest, lifeOf(words, row, cycleBits), sums.take(row));
  const cycleShift = cycleShiftFor(longest);
  const scaled = (cycles: number) => Math.round(cycles / 2 ** cycleShift);

  const stride = streamWords(tree.nodes.length);
  const records = new Uint32Array(rows.length * stride);
  const visits = new VisitRecords(zones, rows, cycleBits, scaled);
  const moreVisits: Folded["moreVisits"] = [];
  let droppedVisits = 0;
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index];
    const at = index * stride;
    for (let word = 0; word < Cell.cycleExit; word++) records[at + word] = words[row + word];
    records[at + Stream.tag] = tagOf(RecordKind.stream, 0, stride / slotWords);
    if (numbers) {
      records.fill(0, at + Stream.group, at + Stream.subGroup);
      records[at + Stream.group] = numbers[index];
      records[at + Stream.subGroup] = 1 << 16;
    }
    const life = scaled(lifeOf(words, row, cycleBits));
    records[at + Stream.cycles] = life;
    records[at + Stream.cycles + 1] = Math.floor(life / 2 ** 32);
    if (tree.nodes.length === 0) continue;
    records[at + Stream.id] = index;
    sums.take(row);
    for (let node = 0; node < tree.nodes.length; node++) {
      const ticks = sums.ticks[node];
      records[at + Stream.counters + 2 * node] = Math.min(sums.counts[node], mostVisits);
      records[at + Stream.counters + 2 * node + 1] = Number.isNaN(ticks) ? unknownTotal : scaled(ticks);
      if (sums.counts[node] > mostVisits)
        moreVisits.push({ stream: index, node, visits: sums.counts[node] - mostVisits });
      if (timeline && !Number.isNaN(ticks)) droppedVisits += sums.counts[node];
    }
    if (timeline) droppedVisits -= visits.add(index, sums);
  }
  return { records: { streams: records, zones: visits.words }, cycleShift, droppedVisits, moreVisits };
}

/** One stream's count and ticks for each node of the tree. Ticks that are unknown are NaN. */
class Sums {
  readonly counts: number[] = [];
  readonly ticks: number[] = [];
  /** For each of the stream's own nodes, the tree's. */
  readonly nodes: number[] = [];

  constructor(private readonly zones: Zones) {}

  /** Gives the largest total. */
  take(row: number): number {
    const { counts, ticks, nodes } = this;
    const { streams, paths, tree } = this.zones;
    const { words } = streams;
    nodes.length = words[row + Row.totals];
    for (let index = 0; index < nodes.length; index++)
      nodes[index] = paths.nodeOf(words[streams.totalAt(row, index) + Total.path]);
    for (let node = 0; node < tree.nodes.length; node++) counts[node] = ticks[node] = 0;
    let largest = 0;
    for (let index = 0; index < nodes.length; index++) {
      const node = nodes[index];
      if (node === leftOut) continue;
      const at = streams.totalAt(row, index);
      const unended = words[at + Total.isUnended] && paths.textOf(words[at + Total.path]);
      if (unended) tree.noteNeverEnded(unended);
      counts[node] += longAt(words, at + Total.count);
      ticks[node] += unended ? Number.NaN : longAt(words, at + Total.ticks);
      if (ticks[node] > largest) largest = ticks[node];
    }
    return largest;
  }
}

class VisitRecords {
  private readonly room: Uint32Array;
  private length = 0;

  constructor(
    private readonly zones: Zones,
    private readonly rows: readonly number[],
    private readonly cycleBits: number,
    private readonly scaled: (cycles: number) => number,
  ) {
    const events = rows.reduce((sum, row) => sum + zones.streams.words[row + Row.events], 0);
    this.room = new Uint32Array(events * Zone.words);
  }

  get words(): Uint32Array {
    return this.room.subarray(0, this.length);
  }

  /** Gives the number of visits that it wrote. */
  add(stream: number, { nodes, ticks }: Sums): number {
    const { room, scaled } = this;
    const { streams, tree } = this.zones;
    const isMark = (node: number) => tree.sites[tree.nodes[node].site].kind === "mark";
    const visits = visitsOf(streams, this.rows[stream], nodes, isMark, this.cycleBits);
    let count = 0;
    for (const { node, begin, end, payload } of visits) {
      if (Number.isNaN(ticks[node])) continue;
      count++;
      room[this.length + Zone.tag] = tagOf(RecordKind.zone, 0, node);
      room[this.length + Zone.stream] = stream;
      room[this.length + Zone.begin] = scaled(Math.max(begin, 0));
      room[this.length + Zone.end] = scaled(Math.max(end, 0));
      this.length += Zone.words;
      if (payload === undefined) continue;
      room[this.length + Payload.tag] = payloadTag;
      room[this.length + Payload.value] = payload;
      this.length += Zone.words;
    }
    return count;
  }
}
