/** Tries one input after another, on a thread that `campaign.ts` watches. */

import { writeFileSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import { KclockError } from "../../dist/base/diagnostic.js";
import { mostBytes, Progress } from "./campaign.ts";
import type { Parser } from "./parser.ts";
import { Random } from "./random.ts";

const { file, from, to, progress, scratch, saveAs } = workerData;
const parser: Parser = (await import(file)).default;
const seeds = await parser.seeds(scratch);

async function attempt(input: Buffer, random: Random): Promise<void> {
  const before = process.memoryUsage().arrayBuffers;
  try {
    const read = await parser.read(input, scratch);
    progress[Progress.read]++;
    if ((await parser.use(read, random)) !== false) progress[Progress.accepted]++;
  } catch (error) {
    if (!(error instanceof KclockError)) throw error;
  }
  // Pages that are never touched do not show in the size of the process.
  if (process.memoryUsage().arrayBuffers - before > mostBytes / 2) throw new Error("it took a huge buffer");
}

for (let seed = from; seed < to; seed++) {
  const random = new Random(seed);
  const input = parser.mutate(random.pick(seeds), random);
  if (saveAs) writeFileSync(saveAs, input);
  else {
    Atomics.store(progress, Progress.seed, seed);
    await attempt(input, random).catch((error) => parentPort.postMessage({ seed, what: error.stack }));
  }
}
