/** What the loops over every record and every work-group need, so that V8 compiles them well. */

/** Hot loops take this many rows a call. One long call would never leave V8's slower, on-stack-replaced code. */
export const blockLength = 1024;

export function inBlocks(length: number, visit: (from: number, to: number) => void): void {
  for (let from = 0; from < length; from += blockLength) visit(from, Math.min(from + blockLength, length));
}

const ints = new Int32Array(1);
const floats = new Float64Array(1);

/**
 * A number from a field or an argument is unpacked anew on every turn of a loop that uses it, and that was a third
 * of the scan's time. One that comes out of a typed array is a machine's number from the start.
 */
export function int32(value: number): number {
  ints[0] = value;
  return ints[0];
}

export function float64(value: number): number {
  floats[0] = value;
  return floats[0];
}
