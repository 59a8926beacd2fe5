/** The framing of a `.kct` file. `docs/reference/trace-format.md` is its specification. */

/** As in PNG, the bytes around the name show up a transfer that took the file for text. */
export const magic = Buffer.from("\x89KCT\r\n\x1a\n", "latin1");
export const formatVersion = 1;
export const fileHeaderBytes = magic.length + 4;

/** Where a recording without launches goes, if `file` has an earlier one with some. */
export const emptyNameOf = (file: string): string => `${file}.empty`;

/** Byte offsets. The header has a checksum of its own, so a damaged length is never taken for a cut. */
export const ChunkHeader = {
  type: 0,
  jsonBytes: 4,
  recordBytes: 8,
  jsonChecksum: 12,
  recordChecksum: 16,
  headerChecksum: 20,
  size: 24,
} as const;
