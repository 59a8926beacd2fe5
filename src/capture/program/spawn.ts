/**
 * Starts a process with a given inheritance, and learns how it ended. Node's own `spawn` can do neither: it resets
 * every signal, takes only UTF-8, and reports death by a real-time signal as status 0.
 */

import { EventEmitter } from "node:events";
import { constants as fileConstants } from "node:fs";
import { constants } from "node:os";
import { delimiter } from "node:path";
import { statusOf } from "./descriptors.js";
import type { Inheritance } from "./inheritance.js";
import * as c from "./posix.js";
import { posix, structure } from "./posix.js";
import { encodeString } from "./system-text.js";

export interface Ending {
  /** As a shell gives it: 128 plus the signal's number, if one ended the program. */
  readonly exitStatus: number;
  readonly signal: NodeJS.Signals | `SIGRTMIN${string}` | null;
}

/** A file that the process gets, newly opened, as that descriptor. */
export interface Redirection {
  readonly descriptor: number;
  readonly path: string;
  readonly flags: number;
}

/** SIGCHLD says at once when a process has ended, but it neither keeps Node running nor reaches a worker thread. */
const pollMs = 200;

export class Spawned extends EventEmitter<{ exit: [Ending] }> {
  readonly pid: number;
  private hasEnded = false;

  /** Throws an error with an `errno` if it cannot start. */
  constructor(command: readonly string[], given: Inheritance, redirections: readonly Redirection[] = []) {
    super();
    this.pid = whileLending(given, () =>
      searchPath(command, given, (file, args) => spawnFile(file, args, given, redirections)),
    );
    const check = () => {
      const status = new Int32Array(1);
      if (this.hasEnded || posix.waitpid(this.pid, status, c.WNOHANG) === 0) return;
      this.hasEnded = true;
      clearInterval(timer);
      process.off("SIGCHLD", check);
      this.emit("exit", endingOf(status[0]));
    };
    const timer = setInterval(check, pollMs);
    process.on("SIGCHLD", check);
    setImmediate(check);
  }

  kill(signal: NodeJS.Signals): void {
    try {
      if (!this.hasEnded) process.kill(this.pid, signal);
    } catch {
      // It has become another user's, as under sudo.
    }
  }
}

function endingOf(waitStatus: number): Ending {
  const number = waitStatus & 0x7f;
  if (number === 0) return { exitStatus: (waitStatus >> 8) & 0xff, signal: null };
  const names = Object.keys(constants.signals) as NodeJS.Signals[];
  const offset = number - posix.firstRealTimeSignal();
  const realTime = `SIGRTMIN${offset > 0 ? "+" : ""}${offset || ""}` as const;
  return {
    exitStatus: 128 + number,
    signal: names.find((name) => constants.signals[name] === number) ?? realTime,
  };
}

/** `posix_spawn` cannot set these in the child, so this process has them for the moment. */
function whileLending<T>({ descriptors, nonBlocking, ignored, maxOpenFiles }: Inheritance, work: () => T): T {
  const undo: (() => void)[] = [];
  const { O_NONBLOCK } = fileConstants;
  for (const descriptor of descriptors) {
    const flags = posix.fcntl(descriptor, c.F_GETFD);
    posix.fcntl(descriptor, c.F_SETFD, "int", flags & ~c.FD_CLOEXEC);
    undo.unshift(() => posix.fcntl(descriptor, c.F_SETFD, "int", flags));
    // The program shares this flag with us, so it stays.
    if (descriptor <= 2 && !nonBlocking.includes(descriptor))
      posix.fcntl(descriptor, c.F_SETFL, "int", statusOf(descriptor) & ~O_NONBLOCK);
  }
  // Ignoring SIGCHLD would cost us the program's status, and POSIX does not promise that it is inherited.
  for (const signal of c.standardSignals.filter((signal) => signal !== constants.signals.SIGCHLD)) {
    if (!(ignored & c.bitOf(signal))) continue;
    const before = structure();
    posix.sigaction(signal, structure(c.SIG_IGN), before);
    undo.unshift(() => posix.sigaction(signal, before, null));
  }
  if (maxOpenFiles !== undefined) {
    const limits = structure();
    posix.getrlimit(c.RLIMIT_NOFILE, limits);
    posix.setrlimit(c.RLIMIT_NOFILE, limits.with(0, maxOpenFiles));
    undo.unshift(() => posix.setrlimit(c.RLIMIT_NOFILE, limits));
  }
  try {
    return work();
  } finally {
    for (const step of undo) step();
  }
}

/** The new process's id, or else minus the number of the error. */
type Attempt = (file: string, args: readonly string[]) => number;

/** As `execvp` does. `posix_spawnp` would search our own PATH, and refuse a script that has no `#!`. */
function searchPath(command: readonly string[], { env }: Inheritance, attempt: Attempt): number {
  const [name, ...args] = command;
  const { EACCES, ENOENT, ENOEXEC, ENOTDIR } = constants.errno;
  const directories = (env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(delimiter);
  let errno = -ENOENT;
  for (const file of name.includes("/") ? [name] : directories.map((path) => `${path || "."}/${name}`)) {
    let result = attempt(file, command);
    if (result === -ENOEXEC) result = attempt("/bin/sh", ["/bin/sh", file, ...args]);
    if (result > 0) return result;
    if (errno !== -EACCES) errno = result;
    if (![EACCES, ENOENT, ENOTDIR].includes(-result)) break;
  }
  throw Object.assign(new Error(`cannot start ${name}`), { errno });
}

function spawnFile(
  file: string,
  args: readonly string[],
  { env, ignored, blocked }: Inheritance,
  redirections: readonly Redirection[],
): number {
  const [attributes, actions, pid] = [structure(), structure(), new Int32Array(1)];
  posix.initAttributes(attributes);
  posix.setFlags(attributes, c.POSIX_SPAWN_SETSIGDEF | c.POSIX_SPAWN_SETSIGMASK);
  posix.setDefaultSignals(attributes, structure(BigInt.asUintN(64, ~ignored)));
  posix.setBlockedSignals(attributes, structure(blocked));
  posix.initActions(actions);
  for (const { descriptor, path, flags } of redirections) posix.addOpen(actions, descriptor, path, flags, 0);
  const assignments = Object.entries(env).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${value}`,
  );
  const errno = posix.spawn(
    pid,
    encodeString(file),
    actions,
    attributes,
    vectorOf(args),
    vectorOf(assignments),
  );
  posix.destroyActions(actions);
  return errno ? -errno : pid[0];
}

/** A `char**` that ends with a null pointer, and has its strings behind it. */
function vectorOf(texts: readonly string[]): Buffer {
  if (texts.some((text) => text.includes("\0"))) throw new Error("an argument or a variable has null bytes");
  const strings = texts.map(encodeString);
  let offset = 8 * (strings.length + 1);
  const vector = Buffer.alloc(strings.reduce((size, { length }) => size + length, offset));
  const address = c.addressOf(vector);
  strings.forEach((string, index) => {
    vector.writeBigUInt64LE(address + BigInt(offset), 8 * index);
    offset += string.copy(vector, offset);
  });
  return vector;
}
