/** Runs the user's program as if kclock were not there: same streams, same signals, same exit status. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { KclockError } from "../diagnostic.js";
import { systemMessage } from "../files.js";
import type { Environment } from "./backend.js";

export interface Ending {
  /** As a shell gives it: 128 plus the signal's number, if one ended the program. */
  readonly exitStatus: number;
  readonly signal: NodeJS.Signals | null;
}

const keyboardSignals: readonly NodeJS.Signals[] = ["SIGINT", "SIGQUIT"];
const passedSignals: readonly NodeJS.Signals[] = [...keyboardSignals, "SIGTERM", "SIGHUP", "SIGUSR2"];

/** Resolves once the program is running. Until it ends, signals go to it and leave this process alive. */
export async function startProgram(
  [file, ...args]: readonly string[],
  env: Environment,
): Promise<{ ended: Promise<Ending> }> {
  const pass = (signal: NodeJS.Signals) => {
    // A terminal signals the whole foreground group, and many programs take a second Ctrl-C as "quit now".
    if (!keyboardSignals.includes(signal) || !isInForeground()) child.kill(signal);
  };
  const stopPassing = () => {
    for (const signal of passedSignals) process.off(signal, pass);
  };
  const child = spawn(file, args, { env, stdio: "inherit" });
  for (const signal of passedSignals) process.on(signal, pass);
  try {
    await once(child, "spawn");
  } catch (error) {
    stopPassing();
    throw new KclockError({
      code: "cannot-start",
      message: `cannot start ${JSON.stringify(file)}: ${systemMessage(error)}`,
      help: "give an executable on PATH, or a path such as ./program",
    });
  }
  const ended = new Promise<Ending>((resolve) => {
    child.once("exit", (code, signal) => {
      stopPassing();
      resolve({ exitStatus: signal ? 128 + constants.signals[signal] : (code ?? 1), signal });
    });
  });
  return { ended };
}

function isInForeground(): boolean {
  try {
    const stat = readFileSync("/proc/self/stat", "utf8");
    const [, , group, , , terminalGroup] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return group === terminalGroup;
  } catch {
    return Boolean(process.stdin.isTTY);
  }
}
