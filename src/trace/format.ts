/** The framing of a `.kct` file. `docs/trace-format.md` is its specification. */

import * as zlib from "node:zlib";

/** As in PNG, the bytes around the name show up a transfer that took the file for text. */
export const magic = Buffer.from("\x89KCT\r\n\x1a\n", "latin1");
export const formatVersion = 1;
export const fileHeaderBytes = magic.length + 4;

/** Byte offsets. The header has a checksum of its own, so a damaged length is never taken for a cut. */
export const ChunkHeader = {
  type: 0,
  jsonBytes: 4,
  recordBytes: 8,
  bodyCrc: 12,
  headerCrc: 16,
  size: 20,
} as const;

export function crc32(parts: readonly Uint8Array[]): number {
  // Node has the function from 20.15 on. Before, the same checksum ends every gzip stream.
  if (!zlib.crc32) return zlib.gzipSync(Buffer.concat(parts), { level: 0 }).subarray(-8).readUInt32LE();
  return parts.reduce((crc, part) => (part.length > 0 ? zlib.crc32(part, crc) : crc), 0);
}
