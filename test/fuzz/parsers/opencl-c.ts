/** The text is changed after it was preprocessed. Clang takes a hundred times as long, so few inputs go through it. */

import { readFileSync } from "node:fs";
import { instrumentOpenclC, instrumentProgram } from "../../../dist/languages/opencl-c/instrument.js";
import { preprocess } from "../../../dist/languages/opencl-c/preprocess.js";
import { readProgram } from "../../../dist/languages/opencl-c/read.js";
import { offlineSettings } from "../../../dist/toolchains/kernel-files/offline.js";
import { mutateText } from "../mutate.ts";
import { type Parser, probeOptions, testFile } from "../parser.ts";

const words = [
  ...[
    "return;",
    "break;",
    "continue;",
    "goto again;",
    "again:",
    "else",
    "case 2:",
    "default:",
    "for (;;)",
    "if (n)",
  ],
  ...[
    "static",
    "kernel",
    "local",
    "typedef",
    "struct",
    "sizeof",
    "pipe",
    "typeof(n)",
    "__func__",
    "*",
    "&",
    "?",
    "=",
  ],
  ...[
    "({ n; })",
    'asm("")',
    "(void)",
    "()",
    "...",
    "[[a]]",
    "f(n)",
    "calls(0);",
    "barrier(1);",
    "kc_detail_end()",
  ],
  ...[
    "__attribute__((overloadable))",
    "\n#define n f(#n)\n",
    "\n#pragma OPENCL a\n",
    "\n#if a\n",
    '\n#line 3 "\\x"\n',
  ],
];
const oldPocl = new Map([
  ["POCL_DEVICE_ADDRESS_BITS", "64"],
  ["__clang_major__", "15"],
]);
const sourceOf = (code: Buffer) => ({
  code,
  options: "",
  directory: testFile("fuzz"),
  headers: [],
  isUnit: false,
});

export default {
  async seeds() {
    const { output } = await preprocess(sourceOf(readFileSync(testFile("fuzz/seeds/sources.cl"))), {
      macros: async () =>
        new Map([
          ["__OPENCL_VERSION__", "300"],
          ["__OPENCL_C_VERSION__", "120"],
          ["__clang__", "1"],
        ]),
    });
    return output
      .split(/^#pragma seed.*/m)
      .slice(1)
      .map((text) => Buffer.from(`#line 1 "a.cl"${text}`, "latin1"));
  },
  mutate: (seed, random) => mutateText(seed, random, words),
  read: async (input) => ({
    input,
    program: await readProgram(input.toString("latin1"), input.length % 4 === 0),
  }),

  async use({ input, program }, random) {
    const macros = random.oneIn(2) ? oldPocl : new Map();
    const device = { macros: async () => macros, prelude: "" };
    const settings = {
      ...offlineSettings(probeOptions(random)),
      stream: random.pick(["work_group", "sub_group"]),
    };
    const { kernels } = random.oneIn(500)
      ? await instrumentOpenclC(sourceOf(input), device, settings)
      : instrumentProgram(program, { files: new Map(), preamble: "", macros }, device, settings);
    return [...kernels.values()].some((kernel) => !("refusal" in kernel));
  },
} satisfies Parser;
