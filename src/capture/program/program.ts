/** Runs the user's program as if kclock were not there: same descriptors, same signals, same exit status. */

import { once } from "node:events";
import { constants, statSync } from "node:fs";
import { KclockError } from "../../base/diagnostic.js";
import { systemMessage } from "../../base/files.js";
import { passSignalsOnce } from "../../base/signals.js";
import type { Environment } from "../backends/backend.js";
import { isReadOnly } from "./descriptors.js";
import { inheritance, letGoOfPipes } from "./inheritance.js";
import { type Ending, type Redirection, Spawned } from "./spawn.js";
import { readable } from "./system-text.js";

export type { Ending };

export interface Started {
  readonly pid: number;
  readonly ended: Promise<Ending>;
  wasSignalled(): boolean;
}

/** Until the program ends, signals go to it and leave this process alive. */
export async function startProgram(
  command: readonly string[],
  env: Environment,
  redirections?: readonly Redirection[],
): Promise<Started> {
  try {
    const child = new Spawned(command, { ...inheritance(), env }, redirections);
    const wasSignalled = passSignalsOnce(child);
    letGoOfPipes();
    return { pid: child.pid, ended: once(child, "exit").then(([ending]) => ending), wasSignalled };
  } catch (error) {
    throw new KclockError({
      code: "cannot-start",
      message: `cannot start ${JSON.stringify(readable(command[0]))}: ${systemMessage(error) ?? (error as Error).message}`,
      help: "give an executable on PATH, or a path such as ./program; for a kernel's own file, use `kclock run`",
    });
  }
}

/** Runs it a second time. What it writes to any descriptor is discarded, and it gets an input again only if that is a file. */
export async function repeatProgram(command: readonly string[], env: Environment): Promise<Ending> {
  const redirections = inheritance().descriptors.map((descriptor) => {
    const path = `/proc/${process.pid}/fd/${descriptor}`;
    const stats = statSync(path, { throwIfNoEntry: false });
    const isInput = (descriptor === 0 || isReadOnly(descriptor)) && (stats?.isFile() || stats?.isDirectory());
    return isInput
      ? { descriptor, path, flags: constants.O_RDONLY }
      : { descriptor, path: "/dev/null", flags: constants.O_RDWR };
  });
  return (await startProgram(command, env, redirections)).ended;
}

export function checkCommand(command: readonly string[]): void {
  if (process.platform !== "linux") {
    const help = "record on Linux; the trace can then be read here";
    throw new KclockError({ code: "usage", message: "programs can be recorded only on Linux", help });
  }
  if (command[0]) return;
  throw new KclockError({
    code: "usage",
    message: "there is no program to run",
    help: "kclock record -- ./program",
  });
}
