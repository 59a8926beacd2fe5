/**
 * A launcher runs in a process of its own. A driver that crashes on a bad kernel then costs a diagnostic, not
 * kclock, and the launcher can be recorded through the same shim as any user's program.
 */

import { fork } from "node:child_process";
import { join } from "node:path";
import { KclockError } from "../base/diagnostic.js";
import { packageRoot } from "../base/files.js";
import { helperOptions, Interrupted, isPassedSignal, passSignals } from "../base/signals.js";
import type { Jobs, Outcome } from "./serve.js";

export interface JobOptions {
  readonly env: NodeJS.ProcessEnv;
  /** By default what drivers print is kept back, and shown only if the launcher fails. */
  readonly showsOutput?: boolean;
  /** For the user's kernel, which may take any time to compile and to run. */
  readonly isUnlimited?: boolean;
}

/** For a job of our own. One that takes longer has met a driver that hangs. */
const timeoutMs = 60_000;

/** A function that starts the launcher in that folder for one job. */
export function launcherAt<Offered extends Jobs>(folder: string) {
  const file = join(packageRoot, "dist/launchers", folder, "main.js");
  return <Name extends keyof Offered & string>(
    name: Name,
    input: Parameters<Offered[Name]>[0],
    options: JobOptions,
  ) => runJob(file, { name, input }, options) as Promise<ReturnType<Offered[Name]>>;
}

function runJob(file: string, job: object, { env, showsOutput, isUnlimited }: JobOptions): Promise<unknown> {
  // Drivers and layers print to standard output, which belongs to our own results.
  const stream = showsOutput ? 2 : "pipe";
  const child = fork(file, {
    ...helperOptions(),
    env,
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", stream, stream, "ipc"],
    timeout: isUnlimited ? undefined : timeoutMs,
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
      const ending = signal ? `was ended by ${signal}` : `failed with status ${code}`;
      const message = child.killed
        ? `the driver did not answer within ${timeoutMs / 1000} s`
        : `the launcher ${ending} while it used the driver`;
      const help = isUnlimited
        ? "check that the kernel stays inside its buffers, and a SPIR-V module with spirv-val"
        : "see whether other programs can use the device, and what `kclock doctor` says";
      reject(new KclockError({ code: "launcher-died", message, output, help }));
    });
  });
}
