import { savedContent } from "../../../dist/run/arguments.js";
import { readNpy } from "../../../dist/run/npy.js";
import { mutateBytes, mutateText } from "../mutate.ts";
import type { Parser } from "../parser.ts";

const words = [
  "True",
  "False",
  "'>c8'",
  "'|b1'",
  "'<f2'",
  "'>i8'",
  "1,",
  "0,",
  "2L",
  "()",
  "[('a', '<f4')]",
  " ",
];
const data = Buffer.from(Array.from({ length: 48 }, (_, index) => index));

function fileOf(header: Buffer, version: number): Buffer {
  const start = Buffer.from(`\x93NUMPY${String.fromCharCode(version)}\0\0\0\0\0`, "latin1");
  start.writeUInt16LE(header.length, 8);
  return Buffer.concat([start.subarray(0, version === 1 ? 10 : 12), header, data]);
}

export default {
  /** Only the headers. */
  seeds: () =>
    [
      "{'descr': '<f4', 'fortran_order': False, 'shape': (12,), }",
      "{'descr': '>c16', 'fortran_order': True, 'shape': (1, 3), }",
      "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3, 4), }",
    ].map((header) => Buffer.from(header)),

  mutate(header, random) {
    const version = 1 + random.below(3);
    return random.oneIn(3)
      ? mutateBytes(fileOf(header, version), random)
      : fileOf(mutateText(header, random, words), version);
  },
  read: (input) => readNpy(input),
  use: (array) => readNpy(savedContent(array, array.bytes, "saved.npy")),
} satisfies Parser<ReturnType<typeof readNpy>>;
