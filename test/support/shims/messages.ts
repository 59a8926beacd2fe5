/** Sample values of the channel's messages, for TypeScript and as C++. */

import { allMessages } from "../../../scripts/generate/message-catalogue.ts";
import { nativeType } from "../../../scripts/generate/message-structs.ts";
import { backlogHead } from "../../../src/capture/channel/messages/shared.ts";

/** Every type that is encoded as a whole, by a name for failures. */
export const wholeTypes = [
  ...allMessages.map((type) => ({ name: type.form.name, type })),
  ...allMessages.flatMap(({ form, answer }) =>
    answer ? { name: `the answer to ${form.name}`, type: answer[0] } : [],
  ),
  { name: backlogHead.form.name, type: backlogHead },
];

const mapFields = ({ fields }, make) =>
  Object.fromEntries(Object.entries(fields).map(([key, [type]]) => [key, make(type.form)]));

/** What a struct holds before any field is set. */
export function blankOf(form) {
  if (form.is === "structure") return mapFields(form, blankOf);
  const [bytes, triple] = [Buffer.alloc(0), [0, 0, 0]];
  const blanks = { u32: 0, u64: 0n, f32: 0, flag: false, triple, text: "", bytes, borrowed: bytes, list: [] };
  return { ...blanks, enumeration: 0, optional: undefined }[form.is];
}

/**
 * A value with every part present, in which no two numbers or texts are alike. The nth flag is the bit `round` of n,
 * so any two of them differ in some round.
 */
export function sampleOf(whole, round) {
  let [count, flags] = [0, 0];
  const sample = (form) => {
    const number = ++count;
    const bytes = () => Buffer.from([0, 255, number, ...Array(100 * round).fill(number)]);
    return {
      u32: () => 0x8000_0000 + number,
      u64: () => 0xfedc_ba98_0000_0000n + BigInt(number),
      f32: () => number + 0.5,
      flag: () => (++flags & (1 << round)) !== 0,
      triple: () => [0, 1, 2].map(() => sample({ is: "u32" })),
      text: () => `µ${number}`,
      bytes,
      borrowed: bytes,
      list: () => [sample(form.item), sample(form.item)],
      optional: () => sample(form.item),
      enumeration: () => (number + round) % Object.keys(form.meanings).length,
      structure: () => mapFields(form, sample),
    }[form.is]();
  };
  return sample(whole);
}

/** Statements of C++ that give the blank `place` that value, with each field by its name. */
export function assignments(form, value, place) {
  const octal = (byte) => `\\${byte.toString(8).padStart(3, "0")}`;
  switch (form.is) {
    case "structure":
      return Object.entries(form.fields).flatMap(([key, [type]]) =>
        assignments(type.form, value[key], `${place}.${key}`),
      );
    case "list":
      return value.flatMap((item) => [
        `${place}.emplace_back();`,
        ...assignments(form.item, item, `${place}.back()`),
      ]);
    case "optional":
      return [`${place}.emplace();`, ...assignments(form.item, value, `(*${place})`)];
    case "triple":
      return [`${place} = {${value.join(", ")}};`];
    case "text":
    case "bytes":
    case "borrowed":
      return [`${place} = "${[...Buffer.from(value)].map(octal).join("")}"sv;`];
    default:
      return [`${place} = ${nativeType(form)}(${value}${form.is === "u64" ? "u" : ""});`];
  }
}
