/** The scalar types of kernel arguments, in little-endian memory. */

export interface ScalarType {
  readonly name: string;
  readonly bytes: number;
  readonly isFloat: boolean;
  /** What a value may be, for error messages. */
  readonly range: string;
  /** Undefined if the text is no value of this type. */
  parse(text: string): number | bigint | undefined;
  /** Integers wrap round, and floats are rounded to the nearest, ties to even. */
  write(view: DataView, offset: number, value: number | bigint): void;
  format(bytes: Buffer): string;
}

function integer(bits: number, isSigned: boolean): ScalarType {
  const least = isSigned ? -(1n << BigInt(bits - 1)) : 0n;
  const most = least + (1n << BigInt(bits)) - 1n;
  return {
    name: `${isSigned ? "i" : "u"}${bits}`,
    bytes: bits / 8,
    isFloat: false,
    range: `a whole number from ${least} to ${most}`,
    parse(text) {
      const [, sign, digits] = /^([-+]?)(\d+|0x[\da-f]+)$/i.exec(text) ?? [];
      if (digits === undefined) return undefined;
      const value = sign === "-" ? -BigInt(digits) : BigInt(digits);
      if (value < least || value > most) return undefined;
      return bits === 64 ? value : Number(value);
    },
    write(view, offset, value) {
      if (bits === 8) view.setUint8(offset, Number(value));
      else if (bits === 16) view.setUint16(offset, Number(value), true);
      else if (bits === 32) view.setUint32(offset, Number(value), true);
      else view.setBigUint64(offset, BigInt(value), true);
    },
    format(bytes) {
      const value = BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`);
      return String(isSigned ? BigInt.asIntN(bits, value) : value);
    },
  };
}

/** A 16-bit binary floating-point format with this many bits of exponent. */
function smallFloat(exponentBits: number) {
  const fractionBits = 15 - exponentBits;
  const bias = 2 ** (exponentBits - 1) - 1;
  const infinity = (2 ** exponentBits - 1) << fractionBits;
  return {
    encode(value: number): number {
      if (Number.isNaN(value)) return infinity | (1 << (fractionBits - 1));
      const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
      if (!Number.isFinite(value)) return sign | infinity;
      const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), 1 - bias);
      const units = Math.abs(value) / 2 ** (exponent - fractionBits);
      const rounded = units % 1 === 0.5 ? 2 * Math.round(units / 2) : Math.round(units);
      // The hidden bit adds one to the exponent field, and a carry from rounding another.
      return sign | Math.min(((exponent + bias - 1) << fractionBits) + rounded, infinity);
    },
    decode(bits: number): number {
      const field = (bits & infinity) >> fractionBits;
      const fraction = bits & (2 ** fractionBits - 1);
      const sign = bits & 0x8000 ? -1 : 1;
      if ((bits & infinity) === infinity) return fraction ? Number.NaN : sign * Infinity;
      return (
        sign * (fraction + (field ? 2 ** fractionBits : 0)) * 2 ** (Math.max(field, 1) - bias - fractionBits)
      );
    },
  };
}

function float(name: string, bytes: number, small?: ReturnType<typeof smallFloat>): ScalarType {
  const round = (value: number) =>
    small ? small.decode(small.encode(value)) : bytes === 4 ? Math.fround(value) : value;
  return {
    name,
    bytes,
    isFloat: true,
    range: `a number that ${name} can hold, such as 2.5, 1e-3, inf or nan`,
    parse(text) {
      if (/^nan$/i.test(text)) return Number.NaN;
      if (/^[-+]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
      const isNumber = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text);
      return isNumber && Number.isFinite(round(Number(text))) ? Number(text) : undefined;
    },
    write(view, offset, value) {
      if (small) view.setUint16(offset, small.encode(Number(value)), true);
      else if (bytes === 4) view.setFloat32(offset, Number(value), true);
      else view.setFloat64(offset, Number(value), true);
    },
    format(data) {
      const value = small
        ? small.decode(data.readUInt16LE())
        : bytes === 4
          ? data.readFloatLE()
          : data.readDoubleLE();
      // The fewest digits that give the same value back.
      const precisions = Array.from({ length: 17 }, (_, index) => Number(value.toPrecision(index + 1)));
      return String(precisions.find((short) => round(short) === value) ?? value);
    },
  };
}

/** As Vulkan stores it: in 32 bits. */
const bool: ScalarType = {
  ...integer(32, false),
  name: "bool",
  range: "true or false",
  parse: (text) => (/^(true|1)$/i.test(text) ? 1 : /^(false|0)$/i.test(text) ? 0 : undefined),
  format: (bytes) => String(bytes.readUInt32LE() !== 0),
};

export const scalarTypes: ReadonlyMap<string, ScalarType> = new Map(
  [
    ...[8, 16, 32, 64].flatMap((bits) => [integer(bits, false), integer(bits, true)]),
    float("f16", 2, smallFloat(5)),
    float("bf16", 2, smallFloat(8)),
    float("f32", 4),
    float("f64", 8),
    bool,
  ].map((type) => [type.name, type]),
);

export function encodeScalar(type: ScalarType, value: number | bigint): Buffer {
  const bytes = Buffer.alloc(type.bytes);
  type.write(new DataView(bytes.buffer), 0, value);
  return bytes;
}
