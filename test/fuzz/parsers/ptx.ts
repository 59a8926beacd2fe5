import { readFileSync } from "node:fs";
import { instrumentPtx } from "../../../dist/languages/ptx/instrument.js";
import { kernelsOf } from "../../../dist/languages/ptx/kernels.js";
import { readPtx } from "../../../dist/languages/ptx/read.js";
import { offlineSettings } from "../../../dist/toolchains/kernel-files/offline.js";
import { mutateText } from "../mutate.ts";
import { type Parser, probeOptions, testFile } from "../parser.ts";

const words = [
  ...["ret;", "exit;", "trap;", "@%p", "@!%p bra END;", "END:", "bar.sync 0;", "call pause;", "{ }", "L<3>"],
  ...[".alias a, later;", ".global .u32 g;", ".shared .b8 s[4];", ".section .debug {}", ".entry", ".func"],
  ...[
    ".loc 1 2 3, function_name f, inlined_at 1 4 5",
    ".target sm_90",
    "_ZN1a1bIiEEvv",
    "_ZZ4mainENKUlvE_clEv",
  ],
];

export default {
  /** A module for each kernel of the file, and the last with the function that it calls. */
  seeds() {
    const [head, ...parts] = readFileSync(testFile("inputs/ptx/awkward.ptx"), "latin1")
      .replace(/^\/\/.*\n/gm, "")
      .split("\n\n");
    const [declarations, callee] = [parts[0], parts.find((part) => part.startsWith(".func"))];
    return parts
      .filter((part) => part.includes(".entry"))
      .map((kernel) =>
        Buffer.from([head, declarations, kernel, kernel.includes("later") ? callee : ""].join("\n")),
      );
  },
  mutate: (seed, random) => mutateText(seed, random, words),
  read: (input) => readPtx(input),

  use(module, random) {
    kernelsOf(module);
    return instrumentPtx(module, offlineSettings(probeOptions(random))).places > 0;
  },
} satisfies Parser<ReturnType<typeof readPtx>>;
