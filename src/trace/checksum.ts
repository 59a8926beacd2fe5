/**
 * XXH32 with seed 0, for input that is a whole number of words. Node's CRC-32 takes twice as long, which
 * would be a third of all that `kclock report` does, and a WebAssembly library would need a copy.
 */

const [prime1, prime2, prime3, prime4, prime5] = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f, 0x165667b1];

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

function mixStripes(words: Int32Array, end: number): number {
  const outer = prime1 | 0;
  const inner = prime2 | 0;
  let a = (outer + inner) | 0;
  let b = inner;
  let c = 0;
  let d = -outer | 0;
  for (let at = 0; at < end; at += 4) {
    a = Math.imul(rotate((a + Math.imul(words[at], inner)) | 0, 13), outer);
    b = Math.imul(rotate((b + Math.imul(words[at + 1], inner)) | 0, 13), outer);
    c = Math.imul(rotate((c + Math.imul(words[at + 2], inner)) | 0, 13), outer);
    d = Math.imul(rotate((d + Math.imul(words[at + 3], inner)) | 0, 13), outer);
  }
  return rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
}
