/** The cells that a session sends, as streams with their records. */

import { listAt } from "../../../base/lists.js";
import { Cell, CellKind, Chunk, HeaderZone, recordsBias } from "../../../records/header-buffer.js";
import type { SurveyedDevice } from "./device.js";
import { addressAt, type SiteText } from "./sites.js";

/** The texts of one drain, by address. */
export type Texts = ReadonlyMap<number, SiteText | undefined>;

export interface LooseZone {
  readonly cell: Uint32Array;
  readonly site: SiteText | undefined;
}

export interface HeaderStream extends LooseZone {
  readonly records: Uint32Array;
  readonly looseZones: LooseZone[];
}

export function droppedBy({ cell }: HeaderStream): number {
  const tried = cell[Cell.records + 1] * 2 ** 32 + cell[Cell.records] - recordsBias + cell[Cell.reserved];
  return tried - cell[Cell.firstChunk + Chunk.slots];
}

export const siteOfRecord = (records: Uint32Array, at: number) => addressAt(records, at + HeaderZone.site);

/** From the stream's entry to a reading of the cycle clock, which has `bits`. Negative if that was earlier. */
export function sinceEntry(cell: Uint32Array, low: number, high: number, bits: number): number {
  const lowTicks = low - cell[Cell.cycleEntry];
  if (bits <= 32) return lowTicks >>> 0;
  const unusedBits = 64 - bits;
  return (((high - cell[Cell.cycleEntry + 1]) << unusedBits) >> unusedBits) * 2 ** 32 + lowTicks;
}

/** When `other`, which may be the stream itself, began and ended, in cycles since the stream's entry. */
export function extentIn(cell: Uint32Array, other: Uint32Array, bits: number): [number, number] {
  const since = (at: number) => sinceEntry(cell, other[at], other[at + 1], bits);
  return [since(Cell.cycleEntry), since(Cell.cycleExit)];
}

/** Gives each loose zone to the innermost stream that its sub-group was running at the time. */
export class StreamCollector {
  /** By sub-group. Their streams had not ended at the last drain, or there are none. */
  private readonly waiting = new Map<string, LooseZone[]>();

  constructor(private readonly surveyed: SurveyedDevice) {}

  /** `parts` are the cells and records of one drain's messages. The streams come in the order of their entries. */
  collect(parts: readonly (readonly [Uint32Array, Uint32Array])[], texts: Texts): HeaderStream[] {
    const streams: HeaderStream[] = [];
    const hasLooseZones =
      this.waiting.size > 0 ||
      parts.some(([cells]) =>
        cells.some((word, at) => at % Cell.words === Cell.tag && word === CellKind.looseZone),
      );
    const running = new Map<string, HeaderStream[]>();
    for (const [cells, allRecords] of parts) {
      for (let at = 0, recordsAt = 0; at < cells.length; at += Cell.words) {
        const cell = cells.subarray(at, at + Cell.words);
        const site = texts.get(addressAt(cell, Cell.site));
        if (cell[Cell.tag] === CellKind.looseZone) {
          this.addLoose({ cell, site }, running);
          continue;
        }
        const records = allRecords.subarray(
          recordsAt,
          recordsAt + cell[Cell.firstChunk + Chunk.slots] * this.surveyed.slotWords,
        );
        const stream = { cell, site, records, looseZones: [] };
        recordsAt += records.length;
        streams.push(stream);
        if (hasLooseZones) this.addRunning(stream, running);
      }
    }
    return streams;
  }

  /** Gives up on the loose zones that have found no stream. */
  takeOrphans(): LooseZone[] {
    const orphans = [...this.waiting.values()].flat();
    this.waiting.clear();
    return orphans;
  }

  private addRunning(stream: HeaderStream, running: Map<string, HeaderStream[]>): void {
    const key = this.keyOf(stream.cell);
    listAt(running, key).push(stream);
    const earlier = this.waiting.get(key);
    if (!earlier) return;
    this.waiting.delete(key);
    for (const zone of earlier)
      (this.contains(stream, zone) ? stream.looseZones : listAt(this.waiting, key)).push(zone);
  }

  /** A stream that entered before this zone ended, and does not contain it, is over. */
  private addLoose(zone: LooseZone, running: Map<string, HeaderStream[]>): void {
    const key = this.keyOf(zone.cell);
    const stack = running.get(key) ?? [];
    while (stack.length > 0 && !this.contains(stack[stack.length - 1], zone)) stack.pop();
    (stack.at(-1)?.looseZones ?? listAt(this.waiting, key)).push(zone);
  }

  private contains({ cell }: HeaderStream, zone: LooseZone): boolean {
    const [begin, end] = extentIn(cell, zone.cell, this.surveyed.cycleBits);
    return begin >= 0 && begin <= end && end <= extentIn(cell, cell, this.surveyed.cycleBits)[1];
  }

  /** A CPU's thread keeps its name when it enters a nested parallel region, and its ids do not. */
  private keyOf(cell: Uint32Array): string {
    const ids =
      this.surveyed.device.isCpu && cell[Cell.isRun]
        ? ""
        : cell.subarray(Cell.group, Cell.subGroup + 1).join();
    return `${cell[Cell.owner]} ${ids}`;
  }
}
