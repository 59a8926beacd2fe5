/** The buffer through which every export is streamed. Its hot users write into `view` themselves. */

import type { Write } from "../../base/files.js";
import { WriteBehind } from "./write-behind.js";

const bufferBytes = 2 ** 18;

/** Until then, a second thread would take longer to start than it saves. */
const flushesAlone = 32;

/** Bytes that are written again and again, and so are kept as whole words. */
export class Piece {
  length: number;
  readonly words: Int32Array;

  constructor(content: string | readonly number[]) {
    const bytes = Buffer.from(content);
    this.length = bytes.length;
    this.words = new Int32Array(Math.ceil(bytes.length / 4));
    new Uint8Array(this.words.buffer).set(bytes);
  }
}

/** It may write up to three bytes more than it has. Gives the place after it. */
export function putPiece(view: DataView, at: number, { words, length }: Piece): number {
  for (let word = 0; 4 * word < length; word++) view.setInt32(at + 4 * word, words[word], true);
  return at + length;
}

export class ByteStream {
  view: DataView = new DataView(new ArrayBuffer(bufferBytes));
  length = 0;
  private flushes = 0;
  private behind: WriteBehind | undefined;

  /** A `descriptor` is that of the file to which `write` goes. */
  constructor(
    private readonly write: Write,
    private readonly descriptor?: number,
  ) {}

  /** Makes room for so many bytes in `view`, and gives where they go. Whoever writes them sets `length`. */
  room(bytes: number): number {
    if (this.length + bytes > bufferBytes) this.startAfresh(bytes);
    return this.length;
  }

  add(content: string | readonly number[]): void {
    const piece = new Piece(content);
    const at = this.room(piece.length + 3);
    this.length = putPiece(this.view, at, piece);
  }

  /** Writes the rest. */
  close(): void {
    try {
      this.flush();
    } finally {
      this.behind?.close();
    }
  }

  private startAfresh(bytes: number): void {
    this.flush();
    if (++this.flushes === flushesAlone && this.descriptor !== undefined) {
      this.behind = new WriteBehind(this.descriptor, bufferBytes);
    }
    if (this.behind?.isReady) this.view = this.behind.view;
    if (bytes > this.view.byteLength) this.view = new DataView(new ArrayBuffer(bytes));
  }

  private flush(): void {
    const { behind, view, length } = this;
    this.length = 0;
    if (view === behind?.view) {
      behind.send(length);
    } else if (length > 0) {
      behind?.drain();
      this.write(new Uint8Array(view.buffer, 0, length));
    }
  }
}
