/** The framing of a `.kct` file. `docs/reference/trace-format.md` is its specification. */

/** As in PNG, the bytes around the name show up a transfer that took the file for text. */
export const magic = Buffer.from("\x89KCT\r\n\x1a\n", "latin1");
/** Each version has only added to the one before, so one reader serves all. */
export const formatVersion = 2;
export const fileHeaderBytes = magic.length + 4;

/** Where a recording without launches goes, if `file` has an earlier one with some. */
export const emptyNameOf = (file: string): string => `${file}.empty`;

/** A chunk is smaller than this, also with its records unpacked. */
export const chunkLimitBytes = 2 ** 31;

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
