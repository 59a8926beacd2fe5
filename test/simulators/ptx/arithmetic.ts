/** Instructions that compute each lane's result from that lane's operands. */

import { type Decoder, itemsOf, type Semantics, type Step } from "./decoder.ts";
import { columnOf, eachLane, lowest } from "./lanes.ts";
import {
  bitLength,
  clampTo,
  double,
  type FloatFormat,
  fused,
  pred,
  round,
  type Type,
  u32,
} from "./numbers.ts";

export type Operation = (a: bigint, b: bigint, c: bigint, d: bigint) => bigint | undefined;

const zeros = columnOf(0n);

/** Applies an operation to the operands after the first, each read as its type. The result wraps to `bits`. */
export function lanewise(
  it: Decoder,
  bits: number,
  types: Type[],
  operation: Operation,
  target = it.operands[0],
): Step {
  const destination = it.write(target);
  const sources = types.map((type, index) => it.read(it.operands[index + 1], type));
  const [first, second, third, fourth] = [0, 1, 2, 3].map((index) => {
    const { bits = 64, isSigned = false } = types[index] ?? {};
    return isSigned ? (value: bigint) => BigInt.asIntN(bits, value) : (value: bigint) => value;
  });
  return (path, lanes) => {
    const [as, bs = zeros, cs = zeros, ds = zeros] = sources.map((source) => source(path));
    const results = destination(path);
    for (let rest = lanes; rest !== 0; rest &= rest - 1) {
      const lane = lowest(rest);
      const [a, b, c, d] = [as[lane], bs[lane], cs[lane], ds[lane]];
      const isKnown = a !== undefined && b !== undefined && c !== undefined && d !== undefined;
      const result = isKnown ? operation(first(a), second(b), third(c), fourth(d)) : undefined;
      results[lane] = result === undefined ? result : BigInt.asUintN(bits, result);
    }
  };
}

export const least = (a: bigint, b: bigint) => (a < b ? a : b);
export const greatest = (a: bigint, b: bigint) => (a > b ? a : b);
export const bitwise = {
  and: (a: bigint, b: bigint) => a & b,
  or: (a: bigint, b: bigint) => a | b,
  xor: (a: bigint, b: bigint) => a ^ b,
};

const ones = (count: bigint) => (1n << count) - 1n;
const digitsOf = (value: bigint, bits: number) => [...value.toString(2).padStart(bits, "0")];

const limiting = (it: Decoder) =>
  it.need("wrap", "clamp") === "wrap" ? (count: bigint) => count & 31n : (count: bigint) => least(count, 32n);

/** Each gives the types of the sources, the operation, and the width of the result if it is not the type's. */
type IntegerForm = (type: Type, it: Decoder) => [Type[], Operation, number?];

function product(type: Type, it: Decoder): ReturnType<IntegerForm> {
  const part = it.need("lo", "hi", "wide");
  const result = part === "wide" ? { ...type, bits: 2 * type.bits } : type;
  const shift = BigInt(part === "hi" ? type.bits : 0);
  const types = it.name === "mad" ? [type, type, result] : [type, type];
  return [types, (a, b, c) => ((a * b) >> shift) + c, result.bits];
}

function sum(type: Type, it: Decoder): ReturnType<IntegerForm> {
  const exact = it.name === "add" ? (a: bigint, b: bigint) => a + b : (a: bigint, b: bigint) => a - b;
  return [[type, type], it.take("sat") ? (a, b) => clampTo(type, exact(a, b)) : exact];
}

const integerForms: Record<string, IntegerForm> = {
  add: sum,
  sub: sum,
  mul: product,
  mad: product,
  div: (type) => [[type, type], (a, b) => (b === 0n ? undefined : a / b)],
  rem: (type) => [[type, type], (a, b) => (b === 0n ? undefined : a % b)],
  min: (type) => [[type, type], least],
  max: (type) => [[type, type], greatest],
  abs: (type) => [[type], (a) => greatest(a, -a)],
  neg: (type) => [[type], (a) => -a],
  sad: (type) => [[type, type, type], (a, b, c) => greatest(a - b, b - a) + c],
  and: (type) => [[type, type], bitwise.and],
  or: (type) => [[type, type], bitwise.or],
  xor: (type) => [[type, type], bitwise.xor],
  not: (type) => [[type], (a) => ~a],
  cnot: (type) => [[type], (a) => BigInt(a === 0n)],
  shl: (type) => [[type, u32], (a, b) => a << least(b, 64n)],
  shr: (type) => [[type, u32], (a, b) => a >> least(b, 64n)],
  popc: (type) => [[type], (a) => BigInt(digitsOf(a, 0).filter((digit) => digit === "1").length), 32],
  clz: (type) => [[type], (a) => BigInt(type.bits - bitLength(a)), 32],
  brev: (type) => [[type], (a) => BigInt(`0b${digitsOf(a, type.bits).reverse().join("")}`)],
  bfind(type, it) {
    const isShift = it.take("shiftamt");
    const find = (place: number) => BigInt(isShift && place >= 0 ? type.bits - 1 - place : place);
    return [[type], (a) => find(bitLength(a < 0n ? ~a : a) - 1), 32];
  },
  bfe(type) {
    const extend = type.isSigned ? BigInt.asIntN : BigInt.asUintN;
    return [[type, u32, u32], (a, start, length) => extend(Number(length & 255n), a >> (start & 255n))];
  },
  bfi: (type) => [
    [type, type, u32, u32],
    (field, base, start, length) =>
      base ^ ((base ^ (field << (start & 255n))) & (ones(length & 255n) << (start & 255n))),
  ],
  bmsk(type, it) {
    const limit = limiting(it);
    return [[type, type], (start, length) => ones(limit(length)) << limit(start)];
  },
  shf(type, it) {
    const isLeft = it.need("l", "r") === "l";
    const limit = limiting(it);
    return [[type, type, u32], (a, b, n) => ((b << 32n) | a) >> (isLeft ? 32n - limit(n) : limit(n))];
  },
  prmt: (type) => [
    [type, type, type],
    (a, b, selectors) =>
      [3n, 2n, 1n, 0n].reduce((result, place) => {
        const selector = selectors >> (4n * place);
        const byte = (((b << 32n) | a) >> (8n * (selector & 7n))) & 255n;
        return (result << 8n) | (selector & 8n ? (byte >> 7n) * 255n : byte);
      }, 0n),
  ],
  lop3: (type) => [
    [type, type, type, type],
    (a, b, c, table) =>
      [0n, 1n, 2n, 3n, 4n, 5n, 6n, 7n]
        .filter((row) => (table >> row) & 1n)
        .reduce((all, row) => all | ((row & 4n ? a : ~a) & (row & 2n ? b : ~b) & (row & 1n ? c : ~c)), 0n),
  ],
};

const numberOr = (choose: typeof Math.min) => (a: number, b: number) =>
  Number.isNaN(a) ? b : Number.isNaN(b) ? a : choose(a, b);

const floatForms: Record<string, (a: number, b: number, c: number) => number> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  min: numberOr(Math.min),
  max: numberOr(Math.max),
  abs: Math.abs,
  neg: (a) => -a,
  copysign: (a, b) => (a < 0 || Object.is(a, -0) ? -Math.abs(b) : Math.abs(b)),
  rcp: (a) => 1 / a,
  sqrt: Math.sqrt,
  rsqrt: (a) => 1 / Math.sqrt(a),
  sin: Math.sin,
  cos: Math.cos,
  tanh: Math.tanh,
  lg2: Math.log2,
  ex2: (a) => 2 ** a,
};

/** Takes `.ftz`, and gives what it does to a number. */
export function flushing(it: Decoder, { maxExponent }: FloatFormat) {
  const leastNormal = it.take("ftz") ? 2 ** (1 - maxExponent) : 0;
  return (value: number) => (Math.abs(value) < leastNormal ? value * 0 : value);
}

export const saturate = (value: number) => Math.min(Math.max(value, 0), 1) || 0;

function floatOperation(it: Decoder, format: FloatFormat) {
  const mode = it.take("rn", "rz", "rm", "rp") ?? "rn";
  if (it.name === "fma" || it.name === "mad")
    return (a: number, b: number, c: number) => fused(a, b, c, format, mode);
  const nearest = floatForms[it.name] ?? it.unknown();
  if (mode === "rn") return nearest;
  if (it.name === "add") return (a: number, b: number) => fused(a, 1, b, format, mode);
  if (it.name === "sub") return (a: number, b: number) => fused(b, -1, a, format, mode);
  if (it.name === "mul") return (a: number, b: number) => fused(a, b, -0, format, mode);
  return format === double ? it.unknown() : (a: number, b: number) => round(nearest(a, b, 0), format, mode);
}

function calculate(it: Decoder): Step {
  const type = it.type();
  const { float } = type;
  if (!float) {
    const [types, operation, bits = type.bits] = (integerForms[it.name] ?? it.unknown())(type, it);
    return lanewise(it, bits, types, operation);
  }
  it.take("approx", "full");
  const [operation, flush] = [floatOperation(it, float), flushing(it, float)];
  const finish = it.take("sat") ? saturate : flush;
  const read = (bits: bigint) => flush(float.decode(bits));
  const types = it.operands.slice(1).map(() => type);
  return lanewise(it, type.bits, types, (a, b, c) =>
    float.encode(finish(operation(read(a), read(b), read(c)))),
  );
}

type Relation = <Kind extends number | bigint>(a: Kind, b: Kind) => boolean;

const relations: Record<string, Relation> = {
  eq: (a, b) => a === b,
  ne: (a, b) => a < b || a > b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  nan: (a, b) => Number.isNaN(a) || Number.isNaN(b),
  num: (a, b) => !relations.nan(a, b),
};
for (const name of ["eq", "ne", "lt", "le", "gt", "ge"]) {
  relations[`${name}u`] = (a, b) => relations.nan(a, b) || relations[name](a, b);
}
Object.assign(relations, { lo: relations.lt, ls: relations.le, hi: relations.gt, hs: relations.ge });

/** `setp` and `set`. */
function compare(it: Decoder): Step {
  const relation = relations[it.need(...Object.keys(relations))];
  const combination = it.take("and", "or", "xor");
  const result = it.name === "set" ? it.type() : pred;
  const type = it.type();
  const { float } = type;
  const flush = float ? flushing(it, float) : Number;
  const holds: (a: bigint, b: bigint) => boolean = float
    ? (a, b) => relation(flush(float.decode(a)), flush(float.decode(b)))
    : relation;
  const combine = bitwise[combination ?? "or"];
  const truth = result.float?.encode(1) ?? -1n;
  const types = combination ? [type, type, pred] : [type, type];
  const steps = itemsOf(it.operands[0]).map((target, index) => {
    const operation: Operation = (a, b, c) =>
      combine(holds(a, b) === (index === 0) ? 1n : 0n, c) ? truth : 0n;
    return lanewise(it, result.bits, types, operation, target);
  });
  return (path, lanes) => {
    for (const step of steps) step(path, lanes);
  };
}

/** What is not chosen may be undefined. */
function select(it: Decoder): Step {
  const type = it.type();
  const destination = it.write(it.operands[0]);
  const sources = [type, type, pred].map((each, index) => it.read(it.operands[index + 1], each));
  return (path, lanes) => {
    const [results, a, b, condition] = [destination, ...sources].map((access) => access(path));
    eachLane(lanes, (lane) => {
      results[lane] = condition[lane] === undefined ? undefined : (condition[lane] ? a : b)[lane];
    });
  };
}

/** `and` and `or`. One operand can settle a predicate, and compilers then leave the other undefined. */
function logic(it: Decoder): Step {
  if (!it.take("pred")) return calculate(it);
  const decisive = it.name === "or" ? 1n : 0n;
  const columns = [it.write(it.operands[0]), it.read(it.operands[1], pred), it.read(it.operands[2], pred)];
  return (path, lanes) => {
    const [results, a, b] = columns.map((access) => access(path));
    eachLane(lanes, (lane) => {
      results[lane] =
        a[lane] === decisive || b[lane] === decisive ? decisive : a[lane] === b[lane] ? a[lane] : undefined;
    });
  };
}

/** Additions and subtractions that take or leave a carry, which is kept as a register of the routine. */
function carrying(it: Decoder): Step {
  const [leaves, takes, { bits }] = [it.take("cc"), it.name.endsWith("c"), it.type()];
  const sign = it.name.startsWith("sub") ? -1n : 1n;
  const columns = [
    it.write(it.operands[0]),
    ...[1, 2].map((index) => it.read(it.operands[index], { ...u32, bits })),
  ];
  const carryIndex = it.code.registerIndex(undefined, "carry");
  return (path, lanes) => {
    const [results, as, bs] = columns.map((access) => access(path));
    const carries = path.frame.register(carryIndex);
    eachLane(lanes, (lane) => {
      const [a, b, carry] = [as[lane], bs[lane], takes ? carries[lane] : 0n];
      const exact =
        a === undefined || b === undefined || carry === undefined ? undefined : a + sign * (b + carry);
      results[lane] = exact && BigInt.asUintN(bits, exact);
      if (leaves) carries[lane] = exact && (exact >> BigInt(bits)) & 1n;
    });
  };
}

const plainOrCarrying = (it: Decoder) => (it.source.opcode.includes(".cc") ? carrying(it) : calculate(it));

export const arithmetic: Semantics = {
  ...Object.fromEntries(
    [...Object.keys({ ...integerForms, ...floatForms }), "fma"].map((name) => [name, calculate]),
  ),
  add: plainOrCarrying,
  sub: plainOrCarrying,
  addc: carrying,
  subc: carrying,
  and: logic,
  or: logic,
  set: compare,
  setp: compare,
  selp: select,
};
