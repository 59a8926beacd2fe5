/**
 * Passes signals on to a child.
 *
 * A signal sent to the whole process group, as Ctrl-C is, has reached the child already, and many programs take
 * a second one as "quit now". Node cannot see who sent a signal or to whom. So a witness waits in the group
 * of a user's program, and a signal that it did not get as well was meant for kclock alone.
 */

import { spawn } from "node:child_process";
import type { EventEmitter } from "node:events";
import { constants } from "node:os";
import { createInterface } from "node:readline";

export const passedSignals = [
  "SIGINT",
  "SIGQUIT",
  "SIGTERM",
  "SIGHUP",
  "SIGUSR1",
  "SIGUSR2",
  "SIGALRM",
] as const;

/** It emits `exit` when it has ended, or `error` if it could not start. */
type Child = EventEmitter & { kill(signal: NodeJS.Signals): unknown };

/** How long the witness has to speak up. */
const graceMs = 100;

/** Prints the name of each signal, until its input ends. A signal also makes `read` fail. */
const witnessScript = [
  ...passedSignals.map((signal) => `trap 'signalled=1; echo ${signal}' ${signal.slice(3)}`),
  'while signalled=; read line || [ "$signalled" ]; do :; done',
].join("\n");

export function isPassedSignal(signal: string | null): signal is NodeJS.Signals {
  return passedSignals.some((passed) => passed === signal);
}

/** Thrown when the user interrupts a process of our own. */
export class Interrupted extends Error {
  constructor(readonly signal: NodeJS.Signals) {
    super(`interrupted by ${signal}`);
  }

  /** As a shell gives it for a process that the signal ended. */
  get exitStatus(): number {
    return 128 + constants.signals[this.signal];
  }
}

const disregarded = new Set<NodeJS.Signals>();

/** From now on the signal ends neither this process nor its helpers, as SIGHUP must not under `nohup`. */
export function disregard(signal: NodeJS.Signals): void {
  disregarded.add(signal);
  process.on(signal, () => {});
}

/** For starting a compiler or a launcher. Node lets no child ignore a signal, so it must leave our process group. */
export const helperOptions = () => ({ detached: disregarded.size > 0 });

/** Until the child has ended, these signals leave this process alive. By default they go to it, even if it has had them. */
export function passSignals(
  child: Child,
  pass = (signal: NodeJS.Signals): unknown => disregarded.has(signal) || child.kill(signal),
): void {
  const stop = () => {
    for (const signal of passedSignals) process.off(signal, pass);
  };
  for (const signal of passedSignals) process.on(signal, pass);
  child.once("exit", stop).once("error", stop);
}

/** For a child that must get no signal twice. The result says whether one has come. */
export function passSignalsOnce(child: Child): () => boolean {
  const witnessed: string[] = [];
  let wasSignalled = false;
  passSignals(child, (signal) => {
    wasSignalled = true;
    const decide = () => {
      if (witnessed.includes(signal)) witnessed.splice(witnessed.indexOf(signal), 1);
      else child.kill(signal);
    };
    // If we were busy meanwhile, the witness's line is read between the timer and the immediate.
    setTimeout(() => setImmediate(decide), graceMs).unref();
  });

  const witness = spawn("/bin/sh", ["-c", witnessScript], { stdio: ["pipe", "pipe", "ignore"] });
  createInterface(witness.stdout).on("line", (signal) => witnessed.push(signal));
  // Without a witness, every signal is passed on.
  witness.on("error", () => {});
  const dismiss = () => witness.kill("SIGKILL");
  child.once("exit", dismiss).once("error", dismiss);
  return () => wasSignalled;
}
