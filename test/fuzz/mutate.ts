/** Changes to lists, words, bytes, text and JSON, from which each parser's mutator is made. */

import type { Random } from "./random.ts";

/** Removes, repeats, moves, swaps or replaces items. */
export function mutateList<T>(items: T[], random: Random): void {
  if (items.length === 0) return;
  const [at, other] = [random.below(items.length), random.below(items.length)];
  const length = random.oneIn(4) ? 1 + random.below(8) : 1;
  random.either<unknown>(
    () => items.splice(at, length),
    () => items.splice(other, 0, ...items.slice(at, at + length)),
    () => items.splice(other, 0, ...items.splice(at, length)),
    () => ([items[at], items[other]] = [items[other], items[at]]),
    () => items.splice(at, 1, items[other]),
  );
}

const edges = [0, 1, 2, 3, 0x7f, 0x80, 0xff, 0xffff, 0x10000, 0x3fffff, 0x7fffffff, 0x80000000, 0xffffffff];

export function otherWord(word: number, random: Random): number {
  const other = random.either(
    () => random.pick(edges),
    () => word + random.below(9) - 4,
    () => word ^ (1 << random.below(32)),
    () => random.word() >>> random.below(32),
  );
  return other >>> 0;
}

/** Changes a byte or a word between `from` and `to`, in place. */
export function mutateField(bytes: Buffer, random: Random, from = 0, to = bytes.length): void {
  const at = from + random.below(to - from);
  const aligned = at & ~3;
  if (random.oneIn(2) || aligned + 4 > bytes.length) bytes[at] = otherWord(bytes[at], random);
  else bytes.writeUInt32LE(otherWord(bytes.readUInt32LE(aligned), random), aligned);
}

/** Damage that knows of no format. */
export function mutateBytes(bytes: Uint8Array, random: Random): Buffer {
  const copy = Buffer.from(bytes);
  const at = random.below(copy.length);
  if (random.oneIn(4)) return copy.subarray(0, at);
  if (random.oneIn(4)) return Buffer.concat([copy.subarray(0, at), copy.subarray(random.below(copy.length))]);
  random.aFewTimes(() => mutateField(copy, random));
  return copy;
}

const oddNumbers = ["0", "-1", "65536", "4294967295", "4294967296", "1e999", "0x", "9".repeat(30)];
const oddWords = [
  "constructor",
  "__proto__",
  "$&",
  "\0",
  "\xff",
  "\r",
  "\x1b[2J",
  ...`"'\\{}()[]<>;,:#`,
  "/*",
];
const token = /\s+|"[^"\n]*"|[%@!#.]?[\w$]+|./gs;

/** What a token can stand in for without upsetting the syntax. */
const classOf = (text: string) => (/^\d/.test(text) ? "0" : /^[\w$]/.test(text) ? "a" : text[0]);

/** Changes lines and tokens. `words` are those of the language that the seeds may lack. */
export function mutateText(seed: Buffer, random: Random, words: readonly string[]): Buffer {
  const lines = seed.toString("latin1").split("\n");
  const tokensOf = (line = ""): string[] => line.match(token) ?? [""];
  const akin = (text: string) => {
    if (classOf(text) === "0" && random.oneIn(2)) return random.pick(oddNumbers);
    const others = tokensOf([0, 1, 2].map(() => random.pick(lines)).join(" "));
    return random.pick(others.filter((other) => classOf(other) === classOf(text))) ?? text;
  };
  random.aFewTimes(() => {
    const line = random.below(lines.length);
    const tokens = tokensOf(lines[line]);
    const at = random.below(tokens.length);
    if (random.oneIn(4)) return mutateList(lines, random);
    random.either<unknown>(
      () => mutateList(tokens, random),
      () => tokens.splice(0, Infinity, ...tokens.map((text) => (random.oneIn(3) ? akin(text) : text))),
      () => tokens.splice(at, 1, akin(tokens[at])),
      () => tokens.splice(at, random.below(2), random.pick(random.oneIn(3) ? oddWords : words)),
      () => tokens.push(" ", random.pick(words)),
    );
    lines[line] = tokens.join("");
  });
  const text = Buffer.from(lines.join("\n"), "latin1");
  return random.oneIn(20) ? mutateBytes(text, random) : text;
}

const jsonNumbers = [0, 1, 2, -1, 0.5, 32, 64, 1e-300, 2 ** 16, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 1e300];
const jsonStrings = [
  "",
  "0",
  "18446744073709551615",
  "__proto__",
  "\ud800",
  "\x1b[2J</script>",
  "x".repeat(300),
];
const jsonWords = ["device", "sub_group", "work_group", "zone", "mark", "loop", "barrier", "cuda", "host"];

/** Changes one value inside an object, mostly to another of its type. */
export function mutateJson(root: object, random: Random): void {
  const slotsOf = (owner) =>
    Object.entries(owner).flatMap(([key, value]) => [
      [owner, key],
      ...(value && typeof value === "object" ? slotsOf(value) : []),
    ]);
  const [owner, key] = random.pick(slotsOf(root)) ?? [{}, ""];
  const value = owner[key];
  if (random.oneIn(8)) owner[key] = random.pick([null, null, undefined, [], {}, "", 0]);
  else if (Array.isArray(value)) mutateList(value, random);
  else if (typeof value === "boolean") owner[key] = !value;
  else if (typeof value === "string") owner[key] = random.pick(random.oneIn(2) ? jsonStrings : jsonWords);
  else owner[key] = random.oneIn(2) ? random.pick(jsonNumbers) : otherWord(Number(value), random);
}
