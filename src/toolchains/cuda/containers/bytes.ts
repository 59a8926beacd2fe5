/** Reads the binary formats of CUDA. A read out of bounds is a diagnostic with its offset. */

import { KclockError } from "../../../base/diagnostic.js";

export class Bytes {
  readonly all: Buffer;

  /** `what` names the format in errors, and `origin` is where these bytes begin in the file. */
  constructor(
    bytes: Uint8Array,
    private readonly what: string,
    private readonly origin = 0,
  ) {
    this.all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get length(): number {
    return this.all.length;
  }

  u8(at: number): number {
    return this.all[this.checked(at, 1)];
  }

  u16(at: number): number {
    return this.all.readUInt16LE(this.checked(at, 2));
  }

  u32(at: number): number {
    return this.all.readUInt32LE(this.checked(at, 4));
  }

  u64(at: number): number {
    return this.u32(at) + 2 ** 32 * this.u32(at + 4);
  }

  part(at: number, length: number, what = this.what): Bytes {
    return new Bytes(this.all.subarray(this.checked(at, length), at + length), what, this.origin + at);
  }

  /** Up to a NUL, or the end. */
  stringAt(at: number): Buffer {
    const end = this.all.indexOf(0, this.checked(at, 0));
    return this.all.subarray(at, end < 0 ? undefined : end);
  }

  damaged(how: string, at = 0): KclockError {
    return new KclockError({
      code: "bad-image",
      message: `the ${this.what} is damaged: ${how}`,
      place: { byteOffset: this.origin + at },
      help: "build or copy it again",
    });
  }

  private checked(at: number, length: number): number {
    if (at < 0 || length < 0 || at + length > this.length)
      throw this.damaged("a part of it lies beyond its end", Math.min(at, this.length));
    return at;
  }
}

/** Nothing, if the input is damaged or lacks what is wanted. */
export function ifReadable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof KclockError) return undefined;
    throw error;
  }
}
