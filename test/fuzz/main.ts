/** `npm run fuzz [-- PARSER COUNT SEED]`. A parser is `all`, a name in `parsers/`, or the path of such a file. */

import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { campaign, cpuSeconds, saveInput } from "./campaign.ts";

const directory = fileURLToPath(new URL("parsers", import.meta.url));
const names = readdirSync(directory).map((file) => basename(file, ".ts"));
const [wanted = "all", ...numbers] = process.argv.slice(2);
const [count = 100_000, first = 0] = numbers.map(Number);
const print = (line: string) => process.stdout.write(`${line}\n`);

async function fuzz(parser: string, scratch: string): Promise<void> {
  const name = basename(parser, ".ts");
  const file = pathToFileURL(parser === name ? join(directory, `${name}.ts`) : resolve(parser)).href;
  const begun = cpuSeconds();
  const { read, accepted, faults } = await campaign(file, first, first + count, scratch);
  const seconds = (cpuSeconds() - begun).toFixed(1);
  print(
    `${name}: ${count} inputs, ${read} read, ${accepted} accepted, ${faults.length} faults, ${seconds} s`,
  );
  // One of each kind, which is told by where it was thrown.
  const kinds = new Map(
    faults.toReversed().map((fault) => [/^\s+at .*file:.*/m.exec(fault.what)?.[0] ?? fault.what, fault]),
  );
  for (const { seed, what } of kinds.values()) {
    const saved = join(tmpdir(), `kclock-fuzz-${name}-${seed}`);
    await saveInput(file, seed, scratch, saved);
    print(`\nnpm run fuzz -- ${parser} 1 ${seed}    # ${saved}\n${what}\n`);
    process.exitCode = 1;
  }
}

if (
  ![count, first].every(Number.isInteger) ||
  !(["all", ...names].includes(wanted) || wanted.endsWith(".ts"))
) {
  print(`usage: npm run fuzz -- [all|${names.join("|")}] [COUNT] [FIRST SEED]`);
  process.exit(2);
}
const scratch = mkdtempSync(join(tmpdir(), "kclock-fuzz-"));
try {
  for (const parser of wanted === "all" ? names : [wanted]) await fuzz(parser, scratch);
} finally {
  rmSync(scratch, { recursive: true });
}
