/**
 * Ctrl-C during a long export. Its work is synchronous, so no listener would hear of the signal, and the default
 * action would leave the unfinished file behind. Only a script that `vm` runs can be stopped in the middle.
 */

import { runInNewContext } from "node:vm";
import { streamOutput } from "../../files.js";

/** Ctrl-C becomes an error here, and no `finally` inside `work` runs. */
export function stoppable(work: () => void): void {
  runInNewContext("work()", { work }, { breakOnSigint: true, displayErrors: false });
}

/** As `streamOutput`. If `produce` was stopped, the signal takes its course once the unfinished file is gone. */
export function streamStoppably(...output: Parameters<typeof streamOutput>): void {
  try {
    streamOutput(...output);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_INTERRUPTED")
      process.kill(process.pid, "SIGINT");
    throw error;
  }
}
