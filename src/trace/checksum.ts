/**
 * XXH32 with seed 0, for input that is a whole number of words. Node has none, and a WebAssembly library
 * would need a copy of each chunk.
 */

const [prime1, prime2, prime3, prime4, prime5] = [
  0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1,
].map((prime) => prime | 0);

const rotate = (word: number, bits: number) => (word << bits) | (word >>> (32 - bits));

/** The bytes start at a multiple of four in their buffer. */
export function checksum(bytes: Uint8Array): number {
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
  const striped = words.length & ~3;
  let hash = ((striped > 0 ? mixStripes(words, striped) : prime5) + bytes.length) | 0;
  for (const word of words.subarray(striped))
    hash = Math.imul(rotate(hash + Math.imul(word, prime3), 17), prime4);
  hash = Math.imul(hash ^ (hash >>> 15), prime2);
  hash = Math.imul(hash ^ (hash >>> 13), prime3);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** Words a call. One long call would never leave V8's slower, on-stack-replaced code. */
const blockWords = 4096;

function mixStripes(words: Int32Array, end: number): number {
  const lanes = Int32Array.of(prime1 + prime2, prime2, 0, -prime1);
  for (let from = 0; from < end; from += blockWords)
    mixBlock(lanes, words, from, Math.min(from + blockWords, end));
  return rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
}

const mixed = (lane: number, word: number) =>
  Math.imul(rotate((lane + Math.imul(word, prime2)) | 0, 13), prime1);

function mixBlock(lanes: Int32Array, words: Int32Array, from: number, to: number): void {
  let a = lanes[0];
  let b = lanes[1];
  let c = lanes[2];
  let d = lanes[3];
  for (let at = from | 0; at < to; at = (at + 4) | 0) {
    a = mixed(a, words[at]);
    b = mixed(b, words[at | 1]);
    c = mixed(c, words[at | 2]);
    d = mixed(d, words[at | 3]);
  }
  lanes[0] = a;
  lanes[1] = b;
  lanes[2] = c;
  lanes[3] = d;
}
