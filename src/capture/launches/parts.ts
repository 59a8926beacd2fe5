/**
 * Joins the `Part`s in which probes write a visit that overlaps others or has a payload.
 *
 * It goes by the order of each lane's records and not by their times, which may have wrapped.
 */

import { listAt } from "../../base/lists.js";
import {
  kernelOf,
  kindOf,
  nodeOfPart,
  Part,
  Payload,
  partOf,
  payloadTag,
  RecordKind,
  Stream,
  slotWords,
  tagOf,
  Zone,
} from "../../records/layout.js";
import type { Records } from "../../trace/schema.js";
import { Words } from "./words.js";

export interface Joined {
  readonly records: Records;
  /** How many visits are left out, since a record that was dropped may be a part of them. */
  readonly unjoined: number;
}

/** With `hasGaps`, the device dropped some of the launch's records. */
export function joinParts(records: Records, streamSlots: number, hasGaps: boolean): Joined {
  const { streams, zones } = records;
  if (!hasParts(zones)) return { records, unjoined: 0 };
  const joiner = new Joiner(zones, hasGaps ? incompleteOf(records, streamSlots) : new Set());
  for (let at = 0; at < zones.length; at += Zone.words) joiner.take(at);
  return { records: { streams, zones: joiner.finish() }, unjoined: joiner.unjoined };
}

function hasParts(zones: Uint32Array): boolean {
  for (let at = 0; at < zones.length; at += Zone.words) if (partOf(zones[at]) !== Part.whole) return true;
  return false;
}

/** One number for a stream and a node. */
const keyOf = (stream: number, node: number) => node * 2 ** 32 + stream;
const keyAt = (zones: Uint32Array, at: number) => keyOf(zones[at + Zone.stream], nodeOfPart(zones[at]));

/** The streams and nodes that may lack an opening or a closing, which would shift all later pairs. */
function incompleteOf({ streams, zones }: Records, streamSlots: number): Set<number> {
  const edges = new Map<number, number>();
  const nodes = new Set<number>();
  for (let at = 0; at < zones.length; at += Zone.words) {
    const part = partOf(zones[at]);
    if (part !== Part.opening && part !== Part.closing) continue;
    edges.set(keyAt(zones, at), (edges.get(keyAt(zones, at)) ?? 0) + 1);
    nodes.add(nodeOfPart(zones[at]));
  }
  for (let at = 0; at < streams.length; at += streamSlots * slotWords) {
    for (const node of nodes) {
      const key = keyOf(streams[at + Stream.id], node);
      if (edges.get(key) === 2 * streams[at + Stream.counters + 2 * node]) edges.delete(key);
    }
  }
  return new Set(edges.keys());
}

/** The visits that one lane holds open for one node. */
interface Held {
  /** Those from `oldest` on are still open. */
  readonly visits: { readonly at: number; readonly payload: number | undefined }[];
  oldest: number;
  lastClosed?: number;
}

class Joiner {
  unjoined = 0;
  private readonly joined = new Words();
  /** The offsets of the payloads whose visits have not come yet, by stream and node. */
  private readonly payloads = new Map<number, number[]>();
  /** By stream and node, and then by lane. */
  private readonly held = new Map<number, Map<number, Held>>();

  constructor(
    private readonly zones: Uint32Array,
    private readonly incomplete: ReadonlySet<number>,
  ) {}

  take(at: number): void {
    const { zones } = this;
    const [part, key] = [partOf(zones[at]), keyAt(zones, at)];
    if (part === Part.whole) this.add(at, zones[at + Zone.end], this.payloadOf(at));
    else if (part === Part.payload) listAt(this.payloads, key).push(at);
    else if (this.incomplete.has(key)) this.unjoined += Number(part === Part.opening);
    else if (part === Part.opening) this.heldBy(at).visits.push({ at, payload: this.payloadOf(at) });
    else this.close(this.heldBy(at), zones[at + Zone.begin]);
  }

  /** A lane's last closing serves for all that it held when it left. */
  finish(): Uint32Array {
    for (const lanes of this.held.values()) {
      for (const held of lanes.values()) {
        const { visits, lastClosed } = held;
        if (lastClosed === undefined) this.unjoined += visits.length;
        else while (held.oldest < visits.length) this.close(held, lastClosed);
      }
    }
    return this.joined.view();
  }

  private close(held: Held, end: number): void {
    const visit = held.visits.at(held.oldest);
    if (!visit) return;
    this.add(visit.at, end, visit.payload);
    held.oldest++;
    held.lastClosed = end;
  }

  private heldBy(at: number): Held {
    const [key, lane] = [keyAt(this.zones, at), this.zones[at + Zone.end]];
    const lanes = this.held.get(key) ?? new Map<number, Held>();
    const held = lanes.get(lane) ?? { visits: [], oldest: 0 };
    this.held.set(key, lanes.set(lane, held));
    return held;
  }

  /** Mostly it is the last that came. Another lane's may lie between, or one whose visit was dropped. */
  private payloadOf(at: number): number | undefined {
    const { zones } = this;
    const waiting = this.payloads.get(keyAt(zones, at));
    if (!waiting || kindOf(zones[at]) !== RecordKind.zone) return undefined;
    for (let index = waiting.length - 1; index >= Math.max(waiting.length - mostLanes, 0); index--) {
      const payload = waiting[index];
      if (zones[payload + Zone.begin] !== zones[at + Zone.begin]) continue;
      waiting.splice(index, 1);
      return zones[payload + Zone.end];
    }
    return undefined;
  }

  private add(at: number, end: number, payload: number | undefined): void {
    const { zones, joined } = this;
    const to = joined.length;
    joined.copy(zones, at, Zone.words);
    joined.all[to + Zone.tag] = tagOf(kindOf(zones[at]), kernelOf(zones[at]), nodeOfPart(zones[at]));
    joined.all[to + Zone.end] = end;
    if (payload === undefined) return;
    joined.copy(emptySlot, 0, slotWords);
    joined.all[to + Zone.words + Payload.tag] = payloadTag;
    joined.all[to + Zone.words + Payload.value] = payload;
  }
}

/** The widest sub-group that Vulkan allows. */
const mostLanes = 128;
const emptySlot = new Uint32Array(slotWords);
