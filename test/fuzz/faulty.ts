/** A parser with one fault of each kind, to show that the harness finds them. */

import { KclockError } from "../../dist/base/diagnostic.js";
import type { Parser } from "./parser.ts";

const hoard: unknown[] = [];
const behaviours = [
  () => true,
  () => {
    throw new KclockError({ code: "refused", message: "this is no fault" });
  },
  () => JSON.parse("{"),
  () => hoard.push(new Uint8Array(2 ** 30)),
  () => {
    for (;;);
  },
];

export default {
  seeds: () => [Buffer.alloc(1)],
  mutate: (_, random) => Buffer.of(random.below(behaviours.length)),
  read: (input) => input[0],
  use: (number) => behaviours[number](),
} satisfies Parser<number>;
