/** Moves, and conversions between types and between address spaces. */

import { flushing, lanewise, saturate } from "./arithmetic.ts";
import type { Decoder, Semantics, Step } from "./decoder.ts";
import { eachLane } from "./lanes.ts";
import { windowBytes, windows } from "./memory.ts";
import { clampTo, integerOf, round, roundExact, single, type Type, u64 } from "./numbers.ts";
import type { Operand } from "./syntax.ts";

/** Compilers pack undefined parts that they never use, so only a whole of nothing else is undefined. */
function pack(it: Decoder, type: Type, items: Operand[]): Step {
  const part = { ...type, bits: type.bits / items.length };
  const [destination, sources] = [it.write(it.operands[0]), items.map((item) => it.read(item, part))];
  return (path, lanes) => {
    const [results, columns] = [destination(path), sources.map((source) => source(path))];
    eachLane(lanes, (lane) => {
      const whole = columns.reduceRight(
        (high, column) => (high << BigInt(part.bits)) | (column[lane] ?? 0xcdn),
        0n,
      );
      results[lane] = columns.every((column) => column[lane] === undefined) ? undefined : whole;
    });
  };
}

function move(it: Decoder): Step {
  const type = it.type();
  const [to, from] = it.operands;
  if (from.kind === "list") return pack(it, type, from.items);
  if (to.kind !== "list") return lanewise(it, type.bits, [type], (value) => value);
  const bits = type.bits / to.items.length;
  const steps = to.items.map((item, index) =>
    lanewise(it, bits, [type], (value) => value >> BigInt(bits * index), item),
  );
  return (path, lanes) => {
    for (const step of steps) step(path, lanes);
  };
}

const toIntegral = {
  rni: (value: number) => (Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value)),
  rzi: Math.trunc,
  rmi: Math.floor,
  rpi: Math.ceil,
};

function conversion(it: Decoder, to: Type, from: Type): (value: bigint) => bigint {
  const mode = it.take("rn", "rz", "rm", "rp") ?? "rn";
  const saturates = it.take("sat");
  const [target, source] = [to.float, from.float];
  const encode = (value: number) => target?.encode(saturates ? saturate(value) : value) as bigint;
  if (!source) {
    if (target) return (value) => encode(roundExact([integerOf(from, value), 0], target, mode));
    return (value) => (saturates ? clampTo : integerOf)(to, integerOf(from, value));
  }
  const integral = toIntegral[it.take("rni", "rzi", "rmi", "rpi") ?? ""] ?? Number;
  const flush = flushing(it, single);
  const read = (value: bigint) => integral(flush(source.decode(BigInt.asUintN(from.bits, value))));
  if (target) return (value) => encode(flush(round(read(value), target, mode)));
  return (value) => clampTo(to, BigInt(Math.min(Math.max(read(value) || 0, -(2 ** 64)), 2 ** 64)));
}

export const conversions: Semantics = {
  mov: move,
  cvt(it) {
    const [to, from] = [it.type(), it.type()];
    return lanewise(it, it.widthOf(it.operands[0]), [from], conversion(it, to, from));
  },
  cvta(it) {
    const direction = it.take("to") ? -1n : 1n;
    const window = BigInt(windows[it.space() ?? it.unknown()]);
    const type = it.type();
    return lanewise(it, type.bits, [type], (address) => address + direction * window);
  },
  isspacep(it) {
    const space = it.space() ?? it.unknown();
    const isIn = (window: number, address: bigint) => address >= window && address < window + windowBytes;
    if (space === "const") it.unknown();
    if (space !== "global") return lanewise(it, 1, [u64], (address) => BigInt(isIn(windows[space], address)));
    return lanewise(it, 1, [u64], (address) =>
      BigInt(!isIn(windows.shared, address) && !isIn(windows.local, address)),
    );
  },
};
