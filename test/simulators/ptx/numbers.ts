/** PTX's types. A register holds bits, as an unsigned bigint; each instruction's type says how to read them. */

import { fail } from "./tokens.ts";

export type Rounding = "rn" | "rz" | "rm" | "rp";

export interface Type {
  readonly name: string;
  readonly bits: number;
  readonly isSigned: boolean;
  readonly float?: FloatFormat;
}

export interface FloatFormat {
  /** Significant bits, the hidden one included. */
  readonly precision: number;
  readonly maxExponent: number;
  decode(bits: bigint): number;
  /** Rounds to nearest. */
  encode(value: number): bigint;
}

const f32 = new Float32Array(1);
const f32Bits = new Uint32Array(f32.buffer);
const f64 = new Float64Array(1);
const f64Bits = new BigUint64Array(f64.buffer);

export const single: FloatFormat = {
  precision: 24,
  maxExponent: 127,
  decode(bits) {
    f32Bits[0] = Number(bits);
    return f32[0];
  },
  encode(value) {
    f32[0] = value;
    return Number.isNaN(value) ? 0x7fffffffn : BigInt(f32Bits[0]);
  },
};

export const double: FloatFormat = {
  precision: 53,
  maxExponent: 1023,
  decode(bits) {
    f64Bits[0] = bits;
    return f64[0];
  },
  encode(value) {
    f64[0] = value;
    return f64Bits[0];
  },
};

/** A half's exponent and fraction, moved to a single's places, are the same number scaled by this. */
const halfScale = 2 ** (127 - 15);

const half: FloatFormat = {
  precision: 11,
  maxExponent: 15,
  decode(bits) {
    const overflow = (bits & 0x7c00n) === 0x7c00n ? 0x7f800000n : 0n;
    return single.decode(((bits & 0x8000n) << 16n) | ((bits & 0x7fffn) << 13n) | overflow) * halfScale;
  },
  encode(value) {
    const bits = single.encode(round(value, half, "rn") / halfScale);
    return ((bits >> 16n) & 0x8000n) | ((bits >> 13n) & 0x7fffn);
  },
};

const brain: FloatFormat = {
  precision: 8,
  maxExponent: 127,
  decode: (bits) => single.decode(bits << 16n),
  encode: (value) => single.encode(round(value, brain, "rn")) >> 16n,
};

const types = new Map<string, Type>([["pred", { name: "pred", bits: 1, isSigned: false }]]);
for (const bits of [8, 16, 32, 64, 128]) {
  for (const kind of "bus") types.set(kind + bits, { name: kind + bits, bits, isSigned: kind === "s" });
}
for (const [name, float] of Object.entries({ f16: half, bf16: brain, f32: single, f64: double })) {
  types.set(name, { name, bits: Number(name.slice(-2)), isSigned: false, float });
}

export const isType = (name: string) => types.has(name);
export const typeNamed = (name: string) => types.get(name) ?? fail(`unknown type .${name}`);
export const [pred, u32, u64] = ["pred", "u32", "u64"].map(typeNamed);

/** The integer that the low bits stand for. */
export const integerOf = ({ bits, isSigned }: Type, value: bigint) =>
  isSigned ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value);

export function clampTo({ bits, isSigned }: Type, value: bigint) {
  const limit = 1n << BigInt(isSigned ? bits - 1 : bits);
  const least = isSigned ? -limit : 0n;
  return value < least ? least : value >= limit ? limit - 1n : value;
}

export const bitLength = (value: bigint) => (value === 0n ? 0 : value.toString(2).length);

/** `integer` × 2 ** `exponent` */
type Exact = [integer: bigint, exponent: number];

function exactly(value: number): Exact {
  const bits = double.encode(Math.abs(value));
  const biased = Number(bits >> 52n);
  const integer = BigInt.asUintN(52, bits) | (biased > 0 ? 1n << 52n : 0n);
  return [value < 0 ? -integer : integer, Math.max(biased, 1) - 1075];
}

export function roundExact([integer, exponent]: Exact, format: FloatFormat, mode: Rounding) {
  const { precision, maxExponent } = format;
  const [sign, magnitude] = integer < 0n ? [-1, -integer] : [1, integer];
  const lastPlace = Math.max(bitLength(magnitude) + exponent - precision, 2 - maxExponent - precision);
  const shift = BigInt(lastPlace - exponent);
  const kept = magnitude >> shift;
  const lost = shift > 0n ? magnitude - (kept << shift) : 0n;
  const isOutward = mode === (sign > 0 ? "rp" : "rm");
  const goesUp = lost > 0n && (mode === "rn" ? 2n * lost + (kept & 1n) > 1n << shift : isOutward);
  const result = Number(goesUp ? kept + 1n : kept) * 2 ** lastPlace;
  const largest = (2 - 2 ** (1 - precision)) * 2 ** maxExponent;
  return sign * (result <= largest ? result : mode === "rn" || isOutward ? Infinity : largest);
}

export const round = (value: number, format: FloatFormat, mode: Rounding) =>
  value === 0 || !Number.isFinite(value) ? value : roundExact(exactly(value), format, mode);

/** a × b + c, rounded once. */
export function fused(a: number, b: number, c: number, format: FloatFormat, mode: Rounding) {
  const rough = a * b + c;
  // A product of singles is exact in a double, so rounding twice errs only from a tie.
  const isSafe = format === single && mode === "rn" && (double.encode(rough) & 0xfffffffn) !== 0n;
  if (isSafe || ![a, b, c].every(Number.isFinite)) return rough;
  const [[x, xExponent], [y, yExponent], [z, zExponent]] = [a, b, c].map(exactly);
  const exponent = Math.min(xExponent + yExponent, zExponent);
  const sum = ((x * y) << BigInt(xExponent + yExponent - exponent)) + (z << BigInt(zExponent - exponent));
  return sum === 0n ? rough : roundExact([sum, exponent], format, mode);
}
