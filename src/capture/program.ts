/** Runs the user's program as if kclock were not there: same streams, same signals, same exit status. */

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fstatSync, openSync } from "node:fs";
import { KclockError } from "../diagnostic.js";
import { systemMessage } from "../files.js";
import { exitStatusOf, passSignalsOnce } from "../signals.js";
import type { Environment } from "./backend.js";
import { launcherDescriptor } from "./ranks.js";

export interface Ending {
  /** As a shell gives it: 128 plus the signal's number, if one ended the program. */
  readonly exitStatus: number;
  readonly signal: NodeJS.Signals | null;
}

/** Resolves once the program is running. Until it ends, signals go to it and leave this process alive. */
export async function startProgram(
  [file, ...args]: readonly string[],
  env: Environment,
  stdio: StdioOptions = inherited(env),
): Promise<{ ended: Promise<Ending>; wasSignalled: () => boolean }> {
  try {
    // Some failures are thrown, and the others are events.
    const child = spawn(file, args, { env, stdio });
    const wasSignalled = passSignalsOnce(child);
    await once(child, "spawn");
    return { ended: endOf(child), wasSignalled };
  } catch (error) {
    throw new KclockError({
      code: "cannot-start",
      message: `cannot start ${JSON.stringify(file)}: ${systemMessage(error) ?? (error as Error).message}`,
      help: "give an executable on PATH, or a path such as ./program; for a kernel's own file, use `kclock run`",
    });
  }
}

function endOf(child: ChildProcess): Promise<Ending> {
  return new Promise((resolve) => {
    child.once("exit", (code, signal) => {
      resolve({ exitStatus: signal ? exitStatusOf(signal) : (code ?? 1), signal });
    });
  });
}

/** Node would close every descriptor but the standard streams, and a rank needs the one to its launcher. */
function inherited(env: Environment): StdioOptions {
  const launcher = launcherDescriptor(env);
  if (launcher === undefined || !isSocket(launcher)) return "inherit";
  return Array.from({ length: Math.max(launcher + 1, 3) }, (_, at) =>
    at < 3 || at === launcher ? at : "ignore",
  );
}

function isSocket(descriptor: number): boolean {
  try {
    return fstatSync(descriptor).isSocket();
  } catch {
    return false;
  }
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

export function checkCommand(command: readonly string[]): void {
  if (command[0]) return;
  throw new KclockError({
    code: "usage",
    message: "there is no program to run",
    help: "kclock record -- ./program",
  });
}
