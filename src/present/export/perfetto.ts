/**
 * Perfetto's protobuf format: a `Trace` of `TracePacket`s with track events, on one sequence with interned names.
 *
 * A protobuf library would make an object and a buffer for every packet. Only the two packets of a slice are hot,
 * and they have one shape, so they are written in place.
 */

import { type ByteStream, Piece, putPiece } from "./bytes.js";
import type { Arguments, Label, SliceWriter } from "./slice-writer.js";

/** Field numbers and values, from `protos/perfetto/trace/` in Perfetto. */
const Trace = { packet: 1 };
const Packet = {
  clockSnapshot: 6,
  timestamp: 8,
  sequenceId: 10,
  trackEvent: 11,
  internedData: 12,
  sequenceFlags: 13,
  defaults: 59,
  trackDescriptor: 60,
};
const SequenceFlag = { cleared: 1, needed: 2 };
const Defaults = { timestampClockId: 58 };
const Snapshot = { clocks: 1, primaryTraceClock: 2 };
const Clock = { id: 1, timestamp: 2 };
const monotonicClock = 3;
const Track = { uuid: 1, name: 2, process: 3, parentUuid: 5 };
const Process = { pid: 1, name: 6 };
const Event = {
  categoryIids: 3,
  debugAnnotations: 4,
  type: 9,
  nameIid: 10,
  trackUuid: 11,
  sourceLocationIid: 34,
};
const EventType = { begin: 1, end: 2, instant: 3 };
const Interned = { categories: 1, names: 2, annotationNames: 3, sourceLocations: 4 };
const Entry = { iid: 1, name: 2, line: 4 };
const Annotation = { nameIid: 1, uintValue: 3 };

/** Above Linux's `PID_MAX_LIMIT`, so that a device is never taken for a process of a system trace. */
const firstPid = 2 ** 22;

const numberTag = (field: number) => field << 3;
const bytesTag = (field: number) => (field << 3) | 2;

function putVarint(view: DataView, from: number, value: number): number {
  let at = from;
  let rest = value;
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) view.setUint8(at++, (rest % 0x80) | 0x80);
  view.setUint8(at, rest);
  return at + 1;
}

/** The low 28 bits of a number as the four bytes of a varint that goes on. */
const spread = (bits: number) =>
  (bits & 0x7f) | ((bits << 1) & 0x7f00) | ((bits << 2) & 0x7f0000) | ((bits << 3) & 0x7f000000) | 0x80808080;
const spreadLimit = 2 ** 28;

/** A length, into the one byte or the four that were left for it. A varint may have leading zeros. */
function putLength(view: DataView, at: number, width: number, end: number): void {
  if (width === 1) view.setUint8(at, end - at - 1);
  else view.setInt32(at, spread(end - at - 4) & 0x7fffffff, true);
}

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value % 0x80) | 0x80, ...varint(Math.floor(value / 0x80))];
}

const number = (field: number, value: number) => [...varint(numberTag(field)), ...varint(value)];

function message(field: number, ...parts: Iterable<number>[]): number[] {
  const content = parts.flatMap((part) => [...part]);
  return [...varint(bytesTag(field)), ...varint(content.length), ...content];
}

const text = (field: number, value: string) => message(field, Buffer.from(value));

const sequence = number(Packet.sequenceId, 1);
const eventStart = new Piece([
  ...sequence,
  ...number(Packet.sequenceFlags, SequenceFlag.needed),
  bytesTag(Packet.trackEvent),
]);
const endOfSlice = new Piece([...number(Event.type, EventType.end), numberTag(Event.trackUuid)]);

/** More than an event takes without its arguments, and than one argument takes. */
const eventBytes = 80;
const argumentBytes = 24;

export class PerfettoWriter implements SliceWriter {
  private tracks = 0;
  private iids = 0;
  /** The fields of an event up to the number of its track. */
  private readonly labels: Piece[] = [];
  private readonly isInstant: boolean[] = [];
  /** In units of 2^28 ns, and the rest. */
  private originHigh = 0;
  private originLow = 0;

  constructor(
    private readonly stream: ByteStream,
    isHostClock: boolean,
  ) {
    const cleared = number(Packet.sequenceFlags, SequenceFlag.cleared);
    const clock = message(Snapshot.clocks, number(Clock.id, monotonicClock), number(Clock.timestamp, 0));
    if (isHostClock) {
      this.addPacket(
        message(Packet.clockSnapshot, clock, number(Snapshot.primaryTraceClock, monotonicClock)),
      );
    }
    this.addPacket(
      cleared,
      isHostClock ? message(Packet.defaults, number(Defaults.timestampClockId, monotonicClock)) : [],
    );
  }

  addProcess(name: string): number {
    const process = message(
      Track.process,
      number(Process.pid, firstPid + this.tracks),
      text(Process.name, name),
    );
    return this.describeTrack(process);
  }

  addTrack(process: number, name: string): number {
    return this.describeTrack(text(Track.name, name), number(Track.parentUuid, process));
  }

  addLabel({ name, category, file, line }: Label): number {
    const isInstant = category === "mark";
    const place = file
      ? this.intern(Interned.sourceLocations, file, line ? number(Entry.line, line) : [])
      : 0;
    this.isInstant.push(isInstant);
    const fields = [
      ...number(Event.type, isInstant ? EventType.instant : EventType.begin),
      ...number(Event.categoryIids, this.intern(Interned.categories, category)),
      ...number(Event.nameIid, this.intern(Interned.names, name)),
      ...(place ? number(Event.sourceLocationIid, place) : []),
      numberTag(Event.trackUuid),
    ];
    return this.labels.push(new Piece(fields)) - 1;
  }

  addKey(name: string): number {
    return this.intern(Interned.annotationNames, name);
  }

  setOrigin(ns: bigint): void {
    this.originHigh = Number(ns / BigInt(spreadLimit));
    this.originLow = Number(ns % BigInt(spreadLimit));
  }

  /** The end can follow at once. Perfetto sorts by time and keeps the order of ties, and an end names no slice. */
  addSlice(track: number, label: number, start: number, end: number, args: Arguments): void {
    const { stream } = this;
    const from = stream.room(2 * eventBytes + args.length * argumentBytes);
    const at = this.putEvent(stream.view, from, start, this.labels[label], track, args, args.length);
    stream.length = this.isInstant[label]
      ? at
      : this.putEvent(stream.view, at, end, endOfSlice, track, args, 0);
  }

  finish(): void {
    this.stream.flush();
  }

  private putEvent(
    view: DataView,
    from: number,
    ns: number,
    fields: Piece,
    track: number,
    { keys, values }: Arguments,
    argumentCount: number,
  ): number {
    const width = argumentCount > 3 ? 4 : 1;
    const time = this.originLow + ns;
    const carry = Math.floor(time / spreadLimit);
    view.setUint8(from, bytesTag(Trace.packet));
    view.setUint8(from + 1 + width, numberTag(Packet.timestamp));
    view.setInt32(from + 2 + width, spread((time - carry * spreadLimit) | 0), true);
    const event = putPiece(view, putVarint(view, from + 6 + width, this.originHigh + carry), eventStart);
    let at = putVarint(view, putPiece(view, event + width, fields), track);
    for (let index = 0; index < argumentCount; index++) {
      view.setUint8(at, bytesTag(Event.debugAnnotations));
      view.setUint8(at + 2, numberTag(Annotation.nameIid));
      const value = putVarint(view, at + 3, keys[index]);
      view.setUint8(value, numberTag(Annotation.uintValue));
      const end = putVarint(view, value + 1, values[index]);
      putLength(view, at + 1, 1, end);
      at = end;
    }
    putLength(view, event, width, at);
    putLength(view, from + 1, width, at);
    return at;
  }

  private describeTrack(...fields: number[][]): number {
    this.addPacket(message(Packet.trackDescriptor, number(Track.uuid, ++this.tracks), ...fields));
    return this.tracks;
  }

  private intern(table: number, name: string, more: number[] = []): number {
    const entry = message(table, number(Entry.iid, ++this.iids), text(Entry.name, name), more);
    this.addPacket(number(Packet.sequenceFlags, SequenceFlag.needed), message(Packet.internedData, entry));
    return this.iids;
  }

  private addPacket(...fields: number[][]): void {
    this.stream.add(message(Trace.packet, sequence, ...fields));
  }
}
