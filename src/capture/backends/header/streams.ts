/**
 * The streams of one kernel that are in no launch yet. A loop on the host may bring millions before its launch ends,
 * so they are rows of one array, and a stream is the offset of its row.
 */

import { Cell, Chunk, ZoneNode } from "../../../records/header-buffer.js";
import type { Paths } from "./paths.js";
import { addressAt, type TextsByAddress } from "./sites.js";

/** A row begins as a cell does. Its totals follow in the order of their nodes' numbers, and then its events. */
export const Row = {
  arrivalHigh: Cell.tag,
  totals: Cell.nodes,
  events: Cell.chunks,
  words: Cell.chunks + 1,
} as const;
export const Total = { path: 0, isUnended: 1, count: 2, ticks: 4, words: 6 } as const;

/** About what a kernel holds at most with the default buffer. */
const amplyWords = 2 ** 26;

const eventsPerChunk = (Chunk.words - Chunk.events) / 2;

export const longAt = (words: Uint32Array, at: number) => words[at + 1] * 2 ** 32 + words[at];

/** The length of the stream that begins at `at` in a message. */
export const sentWords = (message: Uint32Array, at: number) =>
  Cell.sent + message[at + Cell.nodes] * ZoneNode.words + message[at + Cell.chunks] * Chunk.words;

export class Streams {
  words = new Uint32Array(1024);
  rows: number[] = [];
  private length = 0;
  private readonly nodeAt: number[] = [];

  get bytes(): number {
    return 4 * this.length;
  }

  arrivalOf = (row: number) => this.words[row + Row.arrivalHigh] * 2 ** 32 + this.words[row + Cell.arrival];

  totalAt = (row: number, index: number) => row + Row.words + index * Total.words;

  eventsAt = (row: number) => this.totalAt(row, this.words[row + Row.totals]);

  wordsOf = (row: number) => this.eventsAt(row) + 2 * this.words[row + Row.events] - row;

  /** Takes the stream that begins at `at` in a message. */
  add(message: Uint32Array, at: number, arrival: number, texts: TextsByAddress, paths: Paths): void {
    const row = this.length;
    this.reserve(sentWords(message, at));
    const { words } = this;
    for (let word = 0; word < Row.words; word++) words[row + word] = message[at + word];
    words[row + Row.arrivalHigh] = Math.floor(arrival / 2 ** 32);
    this.addTotals(row, message, at + Cell.sent, texts, paths);

    let end = this.eventsAt(row);
    const firstChunk = at + Cell.sent + message[at + Cell.nodes] * ZoneNode.words;
    for (let chunk = at + sentWords(message, at) - Chunk.words; chunk >= firstChunk; chunk -= Chunk.words) {
      const used = 2 * Math.min(message[chunk + Chunk.used], eventsPerChunk);
      for (let word = 0; word < used; word++) words[end++] = message[chunk + Chunk.events + word];
    }
    words[row + Row.events] = (end - this.eventsAt(row)) / 2;
    this.rows.push(row);
    this.length = end;
  }

  /** Forgets all the others. */
  keep(rows: readonly number[]): void {
    this.length = 0;
    this.rows = rows
      .toSorted((a, b) => a - b)
      .map((row) => {
        const [to, size] = [this.length, this.wordsOf(row)];
        this.words.copyWithin(to, row, row + size);
        this.length += size;
        return to;
      });
  }

  /** A node's number is higher than its parent's. */
  private addTotals(row: number, message: Uint32Array, first: number, texts: TextsByAddress, paths: Paths) {
    const { words, nodeAt } = this;
    const count = words[row + Row.totals];
    for (let index = 0; index < count; index++) nodeAt[index] = first;
    for (let at = first; at < first + count * ZoneNode.words; at += ZoneNode.words)
      nodeAt[(message[at + ZoneNode.numbers] & 0xffff) - 1] = at;
    for (let index = 0; index < count; index++) {
      const at = nodeAt[index];
      const total = this.totalAt(row, index);
      const above = message[at + ZoneNode.numbers] >>> 16;
      const parent = above > 0 && above <= index ? words[this.totalAt(row, above - 1) + Total.path] : 0;
      const path = paths.pathOf(parent, texts.get(addressAt(message, at + ZoneNode.site)));
      paths.noteCrossings(path, message[at + ZoneNode.crossed]);
      words[total + Total.path] = path;
      words[total + Total.isUnended] = message[at + ZoneNode.isUnended];
      for (let word = 0; word < 2; word++) {
        words[total + Total.count + word] = message[at + ZoneNode.count + word];
        words[total + Total.ticks + word] = message[at + ZoneNode.total + word];
      }
    }
  }

  private reserve(more: number): void {
    if (this.length + more <= this.words.length) return;
    // The program may be waiting, and each copy touches new pages. Those that are never written cost nothing.
    const needed = this.length + more;
    const larger = new Uint32Array(Math.min(8 * needed, Math.max(Math.ceil(1.5 * needed), amplyWords)));
    larger.set(this.words.subarray(0, this.length));
    this.words = larger;
  }
}

/** In ticks of the cycle clock, which has `bits`. Negative if the clock went back. */
export function lifeOf(words: Uint32Array, row: number, bits: number): number {
  const lowTicks = words[row + Cell.cycleExit] - words[row + Cell.cycleEntry];
  if (bits <= 32) return lowTicks >>> 0;
  const unusedBits = 64 - bits;
  const high = words[row + Cell.cycleExit + 1] - words[row + Cell.cycleEntry + 1];
  return ((high << unusedBits) >> unusedBits) * 2 ** 32 + lowTicks;
}
