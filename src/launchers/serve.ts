/** The launcher's end of `process.ts`. */

import { type Diagnostic, KclockError } from "../base/diagnostic.js";

export type Jobs = Record<string, (input: never) => unknown>;
export type Outcome = { result: unknown } | { diagnostic: Diagnostic };

/** Does the job that the parent sends. */
export function serveJob(jobs: Jobs): void {
  process.once("message", ({ name, input }: { name: string; input: never }) => {
    const answer = (outcome: Outcome) =>
      process.send?.(outcome, () => process.connected && process.disconnect());
    try {
      answer({ result: jobs[name](input) });
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      answer({ diagnostic: error.diagnostic });
    }
  });
}
