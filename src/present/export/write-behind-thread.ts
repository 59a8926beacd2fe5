/** The thread that `write-behind.ts` starts. */

import { writeFileSync } from "node:fs";
import { constants } from "node:os";
import { workerData } from "node:worker_threads";
import { ringLength, State, type WriteBehindJob } from "./write-behind.js";

const { descriptor, buffers, state }: WriteBehindJob = workerData;

Atomics.store(state, State.isReady, 1);
for (let written = 0; ; written++) {
  while (Atomics.load(state, State.sent) === written) Atomics.wait(state, State.sent, written);
  const index = written % ringLength;
  try {
    if (state[State.errno] === 0)
      writeFileSync(descriptor, new Uint8Array(buffers[index], 0, state[State.lengths + index]));
  } catch (error) {
    Atomics.store(state, State.errno, (error as NodeJS.ErrnoException).errno ?? -constants.errno.EIO);
  }
  Atomics.store(state, State.written, written + 1);
  Atomics.notify(state, State.written);
}
