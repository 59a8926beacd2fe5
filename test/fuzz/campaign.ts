/** Runs a parser on many inputs. A fault is any throw but a `KclockError`, a hang, or a blow-up of memory. */

import { once } from "node:events";

import { Worker } from "node:worker_threads";

/** For one input of a few kilobytes. The time is the processor's, so a busy machine is no hang. */
export const [mostSeconds, mostBytes] = [3, 512 << 20];

/** Indices in the memory that the threads share. */
export const Progress = { seed: 0, read: 1, accepted: 2 } as const;

export interface Fault {
  readonly seed: number;
  readonly what: string;
}

export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

/** Node 20 does not pass tsx on to a thread. */
const start = `import(${JSON.stringify(import.meta.resolve("tsx/esm/api"))}).then(({ register }) => {
  register();
  return import(${JSON.stringify(new URL("worker.ts", import.meta.url))});
});`;

const workerFor = (workerData: object) =>
  new Worker(start, {
    eval: true,
    workerData,
    // The stack is that of a main thread.
    resourceLimits: { maxOldGenerationSizeMb: mostBytes >> 20, stackSizeMb: 1.2 },
  });

/** Tries the inputs with the seeds from `from` up to `to`, and goes on after a fault. */
export async function campaign(file: string, from: number, to: number, scratch: string) {
  const progress = new Int32Array(new SharedArrayBuffer(4 * Object.keys(Progress).length));
  const faults: Fault[] = [];
  while (from < to) {
    progress[Progress.seed] = -1;
    const worker = workerFor({ file, from, to, progress, scratch });
    worker.on("message", (fault) => faults.push(fault));
    const what = await whyStopped(worker, progress);
    if (what === undefined) break;
    faults.push({ seed: progress[Progress.seed], what });
    from = progress[Progress.seed] + 1;
  }
  return { read: progress[Progress.read], accepted: progress[Progress.accepted], faults };
}

/** Nothing if the worker came to its end. */
async function whyStopped(worker: Worker, progress: Int32Array): Promise<string | undefined> {
  let last = { seed: -1, seconds: 0, bytes: 0 };
  let why: string | undefined;
  const watch = setInterval(() => {
    const now = {
      seed: Atomics.load(progress, Progress.seed),
      seconds: cpuSeconds(),
      bytes: process.memoryUsage.rss(),
    };
    if (now.seed < 0 || now.seed !== last.seed) last = now;
    else if (now.bytes - last.bytes > mostBytes) why ??= "it takes too much memory";
    else if (now.seconds - last.seconds > mostSeconds) why ??= "it hangs";
    if (!why) return;
    clearInterval(watch);
    void worker.terminate();
  }, 100);
  try {
    await once(worker, "exit");
    return why;
  } catch (error) {
    if (error.code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
    return "it takes too much memory";
  } finally {
    clearInterval(watch);
  }
}

/** Makes the input of a seed again. */
export async function saveInput(file: string, seed: number, scratch: string, saveAs: string): Promise<void> {
  await once(workerFor({ file, from: seed, to: seed + 1, scratch, saveAs }), "exit");
}
