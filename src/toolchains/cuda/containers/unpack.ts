/** Unpacks an entry of a fatbin. The libraries trust the sizes that they are told, so those are checked first. */

import { Decompress } from "fzstd";
import lz4 from "lz4js";
import { enforce, limits } from "../../../base/limits.js";
import type { Bytes } from "./bytes.js";

export function unpack(packed: Bytes, format: "zstd" | "lz4", size: number): Uint8Array {
  // A byte of LZ4 lengthens a match by at most 255.
  const isPossible = format === "zstd" ? isFrameOf(packed, size) : size <= 255 * packed.length;
  if (!isPossible)
    throw packed.damaged(`an entry cannot be unpacked to the ${size} bytes that it claims to hold`);
  enforce(limits.moduleBytes, size);
  const plain = new Uint8Array(size);
  let filled = 0;
  try {
    if (format === "lz4") filled = lz4.decompressBlock(packed.all, plain, 0, packed.length, 0);
    else {
      // It throws as soon as there is more than fits.
      new Decompress((block) => {
        plain.set(block, filled);
        filled += block.length;
      }).push(packed.all, true);
    }
  } catch {
    filled = -1;
  }
  // Neither format has a checksum here, so the size is all that there is to check.
  if (filled !== size) throw packed.damaged("an entry cannot be unpacked");
  return plain;
}

/** From RFC 8878, section 3.1.1: the largest block, and the window that every decoder is to allow. */
const [blockBytes, usualWindow] = [128 << 10, 8 << 20];

/**
 * Whether this is one Zstandard frame, with a window and a number of blocks that suit its size. The decoder
 * allocates the window, and moves all of it after each block.
 */
function isFrameOf(frame: Bytes, size: number): boolean {
  if (frame.u32(0) !== 0xfd2fb528) return false;
  const flags = frame.u8(4);
  const isOneSegment = (flags >> 5) & 1;
  const sizeAt = 6 - isOneSegment + [0, 1, 2, 4][flags & 3];
  const sizeField = frame.part(sizeAt, [isOneSegment, 2, 4, 8][flags >> 6]).all;
  const window = isOneSegment
    ? sizeField.reduceRight((sum, byte) => 256 * sum + byte, 0)
    : 2 ** (10 + (frame.u8(5) >> 3));
  let [at, blocks] = [sizeAt + sizeField.length, 0];
  for (let isLast = 0; !isLast; blocks++) {
    const header = frame.u16(at) | (frame.u8(at + 2) << 16);
    const isOneByteRepeated = (header & 6) === 2;
    isLast = header & 1;
    at += 3 + (isOneByteRepeated ? 1 : header >> 3);
  }
  const checksumBytes = flags & 4;
  const fitsBlocks = size <= blocks * blockBytes && blocks <= 256 + size / 1024;
  return at + checksumBytes === frame.length && window <= Math.max(2 * size, usualWindow) && fitsBlocks;
}
