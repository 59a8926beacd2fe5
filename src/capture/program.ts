/** Runs the user's program as if kclock were not there: same streams, same signals, same exit status. */

import { type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fstatSync, openSync } from "node:fs";
import { constants } from "node:os";
import { KclockError } from "../diagnostic.js";
import { systemMessage } from "../files.js";
import { passSignals } from "../signals.js";
import type { Environment } from "./backend.js";

export interface Ending {
  /** As a shell gives it: 128 plus the signal's number, if one ended the program. */
  readonly exitStatus: number;
  readonly signal: NodeJS.Signals | null;
}

/** Resolves once the program is running. Until it ends, signals go to it and leave this process alive. */
export async function startProgram(
  [file, ...args]: readonly string[],
  env: Environment,
  stdio: StdioOptions = "inherit",
): Promise<{ ended: Promise<Ending>; wasSignalled: () => boolean }> {
  const child = spawn(file, args, { env, stdio });
  const wasSignalled = passSignals(child);
  try {
    await once(child, "spawn");
  } catch (error) {
    throw new KclockError({
      code: "cannot-start",
      message: `cannot start ${JSON.stringify(file)}: ${systemMessage(error)}`,
      help: "give an executable on PATH, or a path such as ./program",
    });
  }
  const ended = new Promise<Ending>((resolve) => {
    child.once("exit", (code, signal) => {
      resolve({ exitStatus: signal ? 128 + constants.signals[signal] : (code ?? 1), signal });
    });
  });
  return { ended, wasSignalled };
}

/** Runs it a second time. Its output is discarded, and it gets its input again only if that is a file. */
export async function repeatProgram(command: readonly string[], env: Environment): Promise<Ending> {
  const input = reopenInput();
  try {
    return await (await startProgram(command, env, [input ?? "ignore", "ignore", "ignore"])).ended;
  } finally {
    if (input !== undefined) closeSync(input);
  }
}

function reopenInput(): number | undefined {
  try {
    return fstatSync(0).isFile() ? openSync("/proc/self/fd/0", "r") : undefined;
  } catch {
    return undefined;
  }
}
