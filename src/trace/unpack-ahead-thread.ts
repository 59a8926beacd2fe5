/** The thread that `unpack-ahead.ts` starts. */

import { parentPort, workerData } from "node:worker_threads";
import { unpack } from "./packing.js";
import { type Job, State } from "./unpack-ahead.js";

const state: Int32Array = workerData;

parentPort?.on("message", (job: Job) => {
  const number = state[State.done] + 1;
  if (!unpack(...job)) Atomics.compareExchange(state, State.firstBad, 0, number);
  Atomics.store(state, State.done, number);
  Atomics.notify(state, State.done);
});
Atomics.store(state, State.isReady, 1);
