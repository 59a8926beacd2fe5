/**
 * A connection is a run of frames. Each is a message's kind and a length, of 32 bits each, and then that many bytes.
 * kclock speaks only to answer a question, in a frame of the question's kind.
 */

const headBytes = 8;

export interface Frame {
  readonly kind: number;
  readonly payload: Buffer;
}

export function encodeFrame({ kind, payload }: Frame): Buffer {
  const head = Buffer.allocUnsafe(headBytes);
  head.writeUInt32LE(kind, 0);
  head.writeUInt32LE(payload.length, 4);
  return Buffer.concat([head, payload]);
}

/** Cuts a byte stream into frames. Each one's payload is valid only until the next is asked for. */
export async function* readFrames(stream: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let held = Buffer.allocUnsafe(1 << 16);
  let end = 0;
  for await (const piece of stream) {
    if (end + piece.length > held.length) held = Buffer.concat([held], 2 * (end + piece.length));
    end += piece.copy(held, end);
    let start = 0;
    while (end - start >= headBytes) {
      const frameEnd = start + headBytes + held.readUInt32LE(start + 4);
      if (frameEnd > end) break;
      yield { kind: held.readUInt32LE(start), payload: held.subarray(start + headBytes, frameEnd) };
      start = frameEnd;
    }
    if (start > 0) held.copyWithin(0, start, end);
    end -= start;
  }
}
