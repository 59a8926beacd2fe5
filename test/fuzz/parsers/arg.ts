import { scalarTypes } from "../../../dist/languages/common/scalars.js";
import { parseArgument, savedContent } from "../../../dist/run/arguments.js";
import { mutateText } from "../mutate.ts";
import type { Parser } from "../parser.ts";

const words = [
  ...scalarTypes.keys(),
  ..."local zeros iota random nan -inf 1e-320 true [3] = @ . - e".split(" "),
];
const seeds = [
  "u32=7",
  "i64 = -0x10",
  "f16=6.5e4",
  "bool=true",
  "f32[16]=2.5",
  "bf16[4]=random",
  "u8[9]=iota",
  "local[64]",
];

export default {
  seeds: () => seeds.map((text) => Buffer.from(text)),
  /** A buffer may have up to 2 GiB, and filling that is no fault. */
  mutate: (seed, random) =>
    Buffer.from(
      mutateText(seed, random, words)
        .toString("latin1")
        .replace(/(?<=\[\s*)\d{4,10}(?!\d)/, "999"),
      "latin1",
    ),
  read: (input) => parseArgument(input.toString("latin1"), 0),

  use(argument) {
    if (argument.kind === "scalar") argument.type.format(argument.bytes);
    if (argument.kind === "buffer") savedContent(argument, argument.bytes, "saved.npy");
  },
} satisfies Parser<ReturnType<typeof parseArgument>>;
