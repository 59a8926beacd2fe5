import { readFileSync } from "node:fs";
import { check, lower } from "../../../dist/lowering/clock-file.js";
import { readLlvmIr } from "../../../dist/lowering/llvm-ir/read.js";
import { mutateText } from "../mutate.ts";
import { type Parser, testFile } from "../parser.ts";

const words = [
  ...[
    "call",
    "invoke",
    "tail",
    "declare",
    "define",
    "attributes",
    "target",
    "uselistorder",
    "readnone",
    "#0",
    "=",
  ],
  ...[
    "()",
    "{}",
    "[]",
    "<2 x i32>",
    "(...)",
    "*",
    "addrspace(1)",
    "undef",
    ", !dbg !{}",
    "@clock_read_device",
    "@f()",
  ],
];
const targets = [
  "vulkan",
  "opencl",
  "opencl-cpu",
  "sm_90",
  "gfx90a",
  "gfx1100",
  "x86_64",
  "aarch64",
  "riscv64",
];

export default {
  seeds: () =>
    ["fuzz/seeds/module.ll", "inputs/modules/awkward.ll", "inputs/modules/spellings.ll"].map((file) =>
      readFileSync(testFile(file)),
    ),
  mutate: (seed, random) => mutateText(seed, random, words),
  read: (input) => ({ input, module: readLlvmIr(input) }),
  use: ({ input }, random) => random.pick([check, lower, lower])(input, { target: random.pick(targets) }),
} satisfies Parser<{ input: Buffer }>;
