/** The `--arg`s of `kclock run`, for every language. */

import { inFile, KclockError } from "../base/diagnostic.js";
import { limits } from "../base/limits.js";
import { encodeScalar, type ScalarType, scalarTypes } from "../languages/common/scalars.js";
import { readWithin } from "../languages/input.js";
import { type NpyArray, readNpy, writeNpy } from "./npy.js";

interface Given {
  /** As `--save` counts. */
  readonly index: number;
  readonly text: string;
}

export interface ScalarArgument extends Given {
  readonly kind: "scalar";
  readonly type: ScalarType;
  readonly bytes: Uint8Array;
}

/** NumPy has no type for bfloat16, so that one keeps our name as its `dtype`. */
export interface BufferArgument extends Given, NpyArray {
  readonly kind: "buffer";
  /** It is either read from a file, or filled with a pattern. */
  readonly file?: string;
  readonly pattern?: string;
}

export interface LocalArgument extends Given {
  readonly kind: "local";
  readonly size: number;
}

export type Argument = ScalarArgument | BufferArgument | LocalArgument;

const forms = "write u32=7, f32[4096]=zeros (or iota, random, 2.5), @data.npy or local[1024]";

export function badArgument({ index, text }: Given, problem: string, help: string): KclockError {
  return new KclockError({
    code: "bad-argument",
    message: `--arg ${text} (argument ${index}): ${problem}`,
    help,
  });
}

export function parseArgument(text: string, index: number): Argument {
  const given = { index, text };
  if (text.startsWith("@")) {
    const file = text.slice(1);
    const array = inFile(file, () => readNpy(readWithin(file, () => limits.fileBytes)));
    if (array.bytes.length === 0)
      throw badArgument(given, "the array is empty", "give it at least one element");
    return { kind: "buffer", ...given, ...array, file };
  }
  const [, typeName, length, value] = /^(\w+)\s*(?:\[([^\]]*)\]\s*)?(?:=\s*(.*))?$/s.exec(text.trim()) ?? [];
  if (typeName === "local" && length !== undefined && value === undefined) {
    return { kind: "local", ...given, size: parseLength(given, length, 1) };
  }
  if (typeName === undefined || !value) throw badArgument(given, "this is no argument", forms);
  const type = scalarTypes.get(typeName);
  if (!type) {
    throw badArgument(
      given,
      `there is no type ${typeName}`,
      `use one of ${[...scalarTypes.keys()].join(", ")}`,
    );
  }
  if (length === undefined) {
    const scalar = type.parse(value);
    if (scalar === undefined) throw badArgument(given, `${value} is no ${type.name}`, `give ${type.range}`);
    return { kind: "scalar", ...given, type, bytes: encodeScalar(type, scalar) };
  }
  const count = parseLength(given, length, type.bytes);
  const dtype =
    type.name === "bf16" ? type.name : `${type.name === "bool" ? "u" : type.name[0]}${type.bytes}`;
  return {
    kind: "buffer",
    ...given,
    dtype,
    shape: [count],
    pattern: value,
    bytes: fill(given, type, count, value),
  };
}

function parseLength(given: Given, text: string, itemBytes: number): number {
  const most = Math.floor(limits.fileBytes.most / itemBytes);
  const length = /^\s*\d+\s*$/.test(text) ? Number(text) : 0;
  if (length >= 1 && length <= most) return length;
  throw badArgument(given, `[${text}] is no length`, `give a whole number from 1 to ${most}`);
}

function fill(given: Given, type: ScalarType, count: number, pattern: string): Uint8Array {
  const bytes = Buffer.alloc(count * type.bytes);
  const view = new DataView(bytes.buffer);
  if (pattern === "iota") {
    for (let item = 0; item < count; item++) type.write(view, item * type.bytes, item);
  } else if (pattern === "random") {
    const next = randomWords(given.index);
    // No more bits than the narrowest float keeps, where it is one of those, so that none rounds up to 1.
    const bits = type.bytes === 2 ? 8 : 24;
    if (!type.isFloat) for (let byte = 0; byte < bytes.length; byte++) bytes[byte] = next() >>> 24;
    else
      for (let at = 0; at < bytes.length; at += type.bytes)
        type.write(view, at, (next() >>> (32 - bits)) / 2 ** bits);
  } else if (pattern !== "zeros") {
    const value = type.parse(pattern);
    if (value === undefined) {
      throw badArgument(
        given,
        `a buffer cannot be filled with ${pattern}`,
        `give zeros, iota, random, or ${type.range}`,
      );
    }
    bytes.fill(encodeScalar(type, value));
  }
  return bytes;
}

/** A counter through MurmurHash3's finaliser: the same on every run, and different for each argument. */
function randomWords(seed: number): () => number {
  let counter = Math.imul(seed + 1, 0x632be5ab);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let word = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
    return (word ^ (word >>> 16)) >>> 0;
  };
}

export const isNpyName = (file: string) => /\.npy$/i.test(file);

/** What `--save` writes to `file`: an array if the name ends in `.npy`, or else the bare bytes. */
export function savedContent({ dtype, shape }: BufferArgument, bytes: Uint8Array, file: string): Uint8Array {
  if (!isNpyName(file)) return bytes;
  if (dtype !== "bf16") return writeNpy({ dtype, shape, bytes });
  // A bfloat16 is the high half of the float32 with the same value.
  const halves = new Uint16Array(new Uint8Array(bytes).buffer);
  const widened = Uint32Array.from(halves, (half) => half << 16);
  return writeNpy({ dtype: "f4", shape, bytes: new Uint8Array(widened.buffer) });
}
