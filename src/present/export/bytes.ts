/** The buffer through which every export is streamed. Its hot users write into `view` themselves. */

import type { Write } from "../../files.js";

const bufferBytes = 2 ** 18;

/** Bytes that are written again and again, and so are kept as whole words. */
export class Piece {
  readonly length: number;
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
  for (let word = 0; word < words.length; word++) view.setInt32(at + 4 * word, words[word], true);
  return at + length;
}

export class ByteStream {
  view = new DataView(new ArrayBuffer(bufferBytes));
  length = 0;

  constructor(private readonly write: Write) {}

  /** Makes room for so many bytes in `view`, and gives where they go. Whoever writes them sets `length`. */
  room(bytes: number): number {
    if (this.length + bytes <= bufferBytes) return this.length;
    this.flush();
    if (bytes > this.view.byteLength) this.view = new DataView(new ArrayBuffer(bytes));
    return 0;
  }

  add(content: string | readonly number[]): void {
    const piece = new Piece(content);
    const at = this.room(piece.length + 3);
    this.length = putPiece(this.view, at, piece);
  }

  flush(): void {
    if (this.length > 0) this.write(new Uint8Array(this.view.buffer, 0, this.length));
    this.length = 0;
  }
}
