/** Loads, stores and atomics. Each takes effect at once, so orderings, scopes and cache hints change nothing. */

import { bitwise, greatest, least } from "./arithmetic.ts";
import { type Decoder, itemsOf, type Semantics, type Step } from "./decoder.ts";
import { defined, eachLane, lowest } from "./lanes.ts";
import { type Region, windows } from "./memory.ts";
import { integerOf, type Type } from "./numbers.ts";
import { fail } from "./tokens.ts";
import type { Path, Warp } from "./warp.ts";

export const hints =
  /^(weak|volatile|relaxed|acquire|release|acq_rel|cta|cluster|gpu|sys|nc|c[agsv]|lu|w[bt]|L[12]::.*)$/;

const garbageValue = 0xcdcdcdcd_cdcdcdcdn;

/** So many readings of one value at one place, with nothing else polled between them, are a spin loop. */
const spinLength = 100;

/**
 * Lanes that spin on a word are set aside until it changes. Otherwise they would starve the lanes that they
 * wait for, and a loop that costs no cycles would never come to the time at which it ends.
 */
function spinDetector(bits: number) {
  const latest = new WeakMap<Warp, { address: number; value: bigint; count: number }>();
  return (path: Path, region: Region, address: number) => {
    const value = region.load(address, bits);
    const before = latest.get(path.warp);
    const count = before?.address === address && before.value === value ? before.count + 1 : 0;
    latest.set(path.warp, { address, value, count: count % spinLength });
    if (count < spinLength) return;
    path.suspend(path.lanes, "a change in memory");
    const isOver = () => region.load(address, bits) !== value;
    path.warp.block.launch.watches.add({ isOver, resume: () => path.wake() });
  };
}

function shapeOf(it: Decoder, valueIndex: number) {
  it.ignore(hints);
  const [space, type, items] = [it.space(), it.type(), itemsOf(it.operands[valueIndex])];
  if (items.length > 1) it.need(`v${items.length}`);
  return {
    space,
    type,
    items,
    bytes: type.bits / 8,
    addresses: it.address(it.operands[1 - valueIndex], space),
  };
}

function load(it: Decoder): Step {
  const { space, type, items, bytes, addresses } = shapeOf(it, 0);
  const destinations = items.map((item) => it.write(item));
  const width = it.widthOf(items[0]);
  const notePoll = /volatile|relaxed|acquire/.test(it.source.opcode) ? spinDetector(type.bits) : undefined;
  return (path, lanes) => {
    const addressOf = addresses(path);
    const columns = destinations.map((destination) => destination(path));
    eachLane(lanes, (lane) => {
      const address = addressOf(lane);
      const region = path.reach(lane, address, bytes * items.length, space);
      for (let index = 0; index < columns.length; index++) {
        const value = region.load(address + index * bytes, type.bits);
        columns[index][lane] = type.isSigned ? BigInt.asUintN(width, integerOf(type, value)) : value;
      }
      if (notePoll && lane === lowest(lanes)) notePoll(path, region, address);
    });
  };
}

function store(it: Decoder): Step {
  const { space, type, items, bytes, addresses } = shapeOf(it, 1);
  const sources = items.map((item) => it.read(item, type));
  return (path, lanes) => {
    const addressOf = addresses(path);
    const columns = sources.map((source) => source(path));
    eachLane(lanes, (lane) => {
      const address = addressOf(lane);
      const region = path.reach(lane, address, bytes * items.length, space);
      if (region.isConstant) fail(`${region.name} is constant`);
      // Compilers store padding, and values that will not be used, but only where the host cannot see them.
      const isScratch = address >= windows.shared && address < 2 * windows.local;
      for (let index = 0; index < columns.length; index++) {
        const value = isScratch
          ? (columns[index][lane] ?? garbageValue)
          : defined(columns[index], lane, "the value");
        region.store(address + index * bytes, type.bits, value);
      }
    });
  };
}

export function updateOf(it: Decoder, type: Type): (old: bigint, b: bigint, c: bigint) => bigint {
  const { float } = type;
  const updates = {
    ...bitwise,
    add: (old: bigint, b: bigint) => float?.encode(float.decode(old) + float.decode(b)) ?? old + b,
    min: (old: bigint, b: bigint) => least(integerOf(type, old), integerOf(type, b)),
    max: (old: bigint, b: bigint) => greatest(integerOf(type, old), integerOf(type, b)),
    inc: (old: bigint, b: bigint) => (old >= b ? 0n : old + 1n),
    dec: (old: bigint, b: bigint) => (old === 0n || old > b ? b : old - 1n),
    exch: (_: bigint, b: bigint) => b,
    cas: (old: bigint, b: bigint, c: bigint) => (old === b ? c : old),
  };
  return updates[it.need(...Object.keys(updates))];
}

/** `atom` and `red`. */
function atomic(it: Decoder): Step {
  it.ignore(hints);
  it.take("noftz");
  const [space, type] = [it.space(), it.type()];
  const update = updateOf(it, type);
  const [target, place, first, second = first] =
    it.name === "red" ? [undefined, ...it.operands] : it.operands;
  const addresses = it.address(place, space);
  const columns = [it.write(target), it.read(first, type), it.read(second, type)];
  const notePoll = spinDetector(type.bits);
  return (path, lanes) => {
    const addressOf = addresses(path);
    const [results, b, c] = columns.map((access) => access(path));
    eachLane(lanes, (lane) => {
      const address = addressOf(lane);
      const region = path.reach(lane, address, type.bits / 8, space);
      if (region.isConstant || region.name === "the stack") fail(`an atomic cannot change ${region.name}`);
      const old = region.load(address, type.bits);
      region.store(
        address,
        type.bits,
        update(old, defined(b, lane, "the value"), defined(c, lane, "the value")),
      );
      results[lane] = old;
      if (target && lane === lowest(lanes)) notePoll(path, region, address);
    });
  };
}

function nothing(it: Decoder): Step {
  it.ignore(/./);
  return () => {};
}

export const accesses: Semantics = {
  ld: load,
  ldu: load,
  st: store,
  atom: atomic,
  red: atomic,
  fence: nothing,
  membar: nothing,
  prefetch: nothing,
  pmevent: nothing,
  griddepcontrol: nothing,
  setmaxnreg: nothing,
};
