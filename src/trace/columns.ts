/**
 * Records of one size as columns of differences, in which a general codec finds ten times as much to save.
 *
 * Most words of a record equal those of the one before, or nearly. Such a column takes no bytes, or one, so the codec
 * has a seventh as much to read. That is what keeps a report as fast as one of plain records.
 */

/** A block's records then stay in the processor's second cache while each column passes over them. */
const blockRows = 2048;

/** How many words before each word of a record is the one that it is likely to be near. */
export type Distances = readonly number[];

export function mostColumnBytes(words: number, { length: rowWords }: Distances): number {
  return 4 * words + rowWords * Math.ceil(words / rowWords / blockRows);
}

/** Signs are folded into the lowest bit, so that a small difference has small bytes either way. */
const folded = new Int32Array(blockRows);

/** Writes to `bytes` from `at` on, and gives the offset after the last. */
export function writeColumns(words: Int32Array, distances: Distances, bytes: Uint8Array, at: number): number {
  const rowWords = distances.length;
  for (let first = 0; first < words.length; first += blockRows * rowWords) {
    const rows = Math.min(blockRows, (words.length - first) / rowWords);
    for (let column = 0; column < rowWords; column++) {
      const width = fold(words, first + column, rowWords, rows, distances[column]);
      bytes[at++] = width;
      for (let plane = 0; plane < width; plane++, at += rows) writePlane(bytes, at, rows, 8 * plane);
    }
  }
  return at;
}

/** Gives how many bytes the largest difference needs. */
function fold(words: Int32Array, at: number, rowWords: number, rows: number, distance: number): number {
  let bits = 0;
  for (let row = 0; row < rows; row++, at += rowWords) {
    const difference = (words[at] - (at < distance ? 0 : words[at - distance])) | 0;
    folded[row] = (difference << 1) ^ (difference >> 31);
    bits |= folded[row];
  }
  return (39 - Math.clz32(bits)) >> 3;
}

function writePlane(bytes: Uint8Array, at: number, rows: number, shift: number): void {
  for (let row = 0; row < rows; row++) bytes[at + row] = folded[row] >> shift;
}

/** Fills `words` from `at` on in `bytes`, and gives the offset after the last. That is NaN if they are no columns. */
export function readColumns(words: Int32Array, distances: Distances, bytes: Uint8Array, at: number): number {
  const rowWords = distances.length;
  for (let first = 0; first < words.length; first += blockRows * rowWords) {
    const rows = Math.min(blockRows, (words.length - first) / rowWords);
    repeatRecordBefore(words, first, rowWords, rows);
    for (let column = 0; column < rowWords; column++) {
      const [width, distance] = [bytes[at++], distances[column]];
      if (!(width <= 4 && at + width * rows <= bytes.length)) return Number.NaN;
      if (distance !== rowWords) addToOwn(words, first + column, rowWords, rows, distance, bytes, at, width);
      else if (width === 1) sumBytes(words, first + column, rowWords, rows, bytes, at);
      else if (width > 1) sum(words, first + column, rowWords, rows, bytes, at, width);
      at += width * rows;
    }
  }
  return at;
}

/** This settles every column that never changes, at the speed of a copy. */
function repeatRecordBefore(words: Int32Array, first: number, rowWords: number, rows: number): void {
  if (first === 0) words.fill(0, 0, rowWords);
  else words.copyWithin(first, first - rowWords, first);
  const length = rows * rowWords;
  for (let done = rowWords; done < length; done *= 2)
    words.copyWithin(first + done, first, first + Math.min(done, length - done));
}

const unfolded = (bits: number) => (bits >>> 1) ^ -(bits & 1);

function differenceAt(bytes: Uint8Array, at: number, rows: number, width: number): number {
  if (width === 0) return 0;
  let bits = bytes[at];
  if (width > 1) bits |= bytes[at + rows] << 8;
  if (width > 2) bits |= bytes[at + 2 * rows] << 16;
  if (width > 3) bits |= bytes[at + 3 * rows] << 24;
  return unfolded(bits);
}

function sumBytes(words: Int32Array, to: number, step: number, rows: number, bytes: Uint8Array, at: number) {
  let value = words[to];
  for (let row = 0; row < rows; row++, to = (to + step) | 0) {
    value = (value + unfolded(bytes[(at + row) | 0])) | 0;
    words[to] = value;
  }
}

function sum(
  words: Int32Array,
  to: number,
  step: number,
  rows: number,
  bytes: Uint8Array,
  at: number,
  width: number,
) {
  let value = words[to];
  for (let row = 0; row < rows; row++, to = (to + step) | 0) {
    value = (value + differenceAt(bytes, (at + row) | 0, rows, width)) | 0;
    words[to] = value;
  }
}

function addToOwn(
  words: Int32Array,
  to: number,
  step: number,
  rows: number,
  distance: number,
  bytes: Uint8Array,
  at: number,
  width: number,
) {
  for (let row = 0; row < rows; row++, to = (to + step) | 0)
    words[to] = words[to - distance] + differenceAt(bytes, (at + row) | 0, rows, width);
}
