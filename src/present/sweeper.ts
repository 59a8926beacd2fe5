/**
 * Removes an unfinished file when a signal ends kclock. Exports and pages are made synchronously, so no listener
 * would hear of the signal in time, and none hears of SIGKILL. A shell waits instead for its input to end, which
 * the system sees to however kclock dies.
 */

import { spawn } from "node:child_process";

/** A batch system signals every process of a job. */
const script = `trap '' HUP INT QUIT TERM; read -r _; command -p rm -f -- "$1" 2>/dev/null`;

/** A `guard` for `streamOutput`. */
export function swept(draft: string, work: () => void): void {
  // It shares standard error, so that whoever reads that to its end has waited for the removal.
  const sweeper = spawn("/bin/sh", ["-c", script, "sh", draft], {
    stdio: ["pipe", "ignore", "inherit"],
    detached: true,
  });
  // Without a shell the work is done all the same.
  sweeper.on("error", () => {});
  try {
    work();
  } finally {
    sweeper.stdin?.destroy();
  }
}
