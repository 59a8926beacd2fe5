/** Runs the user's program as if kclock were not there: same streams, same signals, same exit status. */

import { spawn } from "node:child_process";
import { once } from "node:events";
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
): Promise<{ ended: Promise<Ending> }> {
  const child = spawn(file, args, { env, stdio: "inherit" });
  passSignals(child);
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
  return { ended };
}
