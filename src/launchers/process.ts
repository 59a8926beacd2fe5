/**
 * A launcher runs in a process of its own. A driver that crashes on a bad kernel then costs a diagnostic, not
 * kclock, and the launcher can be recorded through the same shim as any user's program.
 */

import { fork } from "node:child_process";
import { constants } from "node:os";
import { type Diagnostic, KclockError } from "../diagnostic.js";
import { isPassedSignal, passSignals } from "../signals.js";

type Jobs = Record<string, (input: never) => unknown>;
type Outcome = { result: unknown } | { diagnostic: Diagnostic };

export interface JobOptions {
  readonly env: NodeJS.ProcessEnv;
  /** By default what drivers print is kept back, and shown only if the launcher fails. */
  readonly showsOutput?: boolean;
  readonly timeoutMs?: number;
}

/** Thrown when the user interrupts a launcher. */
export class Interrupted extends Error {
  constructor(readonly signal: NodeJS.Signals) {
    super(`interrupted by ${signal}`);
  }

  get exitStatus(): number {
    return 128 + constants.signals[this.signal];
  }
}

/** In the launcher: does the job that the parent sends. */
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

/** In the parent: a function that starts the launcher in `file` for one job. */
export function launcherAt<Offered extends Jobs>(file: string) {
  return <Name extends keyof Offered & string>(
    name: Name,
    input: Parameters<Offered[Name]>[0],
    options: JobOptions,
  ) => runJob(file, { name, input }, options) as Promise<ReturnType<Offered[Name]>>;
}

function runJob(file: string, job: object, { env, showsOutput, timeoutMs }: JobOptions): Promise<unknown> {
  // Drivers and layers print to standard output, which belongs to our own results.
  const stream = showsOutput ? 2 : "pipe";
  const child = fork(file, {
    env,
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", stream, stream, "ipc"],
    timeout: timeoutMs,
    killSignal: "SIGKILL",
  });
  let output = "";
  let outcome: Outcome | undefined;
  const keep = (bytes: Buffer) => {
    output = (output + bytes).slice(-2000);
  };
  child.stdout?.on("data", keep);
  child.stderr?.on("data", keep);
  child.once("message", (message: Outcome) => {
    outcome = message;
  });
  passSignals(child);
  // A failure to send shows as the launcher's death, below.
  child.send(job, () => {});
  return new Promise((resolve, reject) => {
    child.once("error", reject);
    child.once("close", (code, signal) => {
      if (outcome)
        return "result" in outcome ? resolve(outcome.result) : reject(new KclockError(outcome.diagnostic));
      if (isPassedSignal(signal)) return reject(new Interrupted(signal));
      const message = `the launcher ${signal ? `was ended by ${signal}` : `failed with status ${code}`} while it used the driver`;
      const help = "check the module with spirv-val, and that the kernel stays inside its buffers";
      reject(new KclockError({ code: "launcher-died", message, output, help }));
    });
  });
}
