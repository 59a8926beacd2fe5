/**
 * Passes signals on to a child, once.
 *
 * A signal sent to the whole process group, as Ctrl-C is, has reached the child already, and many programs take
 * a second one as "quit now". Node cannot see who sent a signal or to whom. So a witness waits in the group,
 * and a signal that it did not get as well was meant for kclock alone.
 */

import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";

const passedSignals = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"] as const;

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

/** Until the child has ended, these signals leave this process alive. The result says whether one has come. */
export function passSignals(child: ChildProcess): () => boolean {
  const witness = spawn("/bin/sh", ["-c", witnessScript], { stdio: ["pipe", "pipe", "ignore"] });
  const witnessed: string[] = [];
  createInterface(witness.stdout).on("line", (signal) => witnessed.push(signal));
  // Without a witness, every signal is passed on.
  witness.on("error", () => {});

  let wasSignalled = false;
  const pass = (signal: NodeJS.Signals) => {
    wasSignalled = true;
    const decide = () => {
      if (witnessed.includes(signal)) witnessed.splice(witnessed.indexOf(signal), 1);
      else child.kill(signal);
    };
    // If we were busy meanwhile, the witness's line is read between the timer and the immediate.
    setTimeout(() => setImmediate(decide), graceMs).unref();
  };
  const stop = () => {
    for (const signal of passedSignals) process.off(signal, pass);
    witness.kill("SIGKILL");
  };
  for (const signal of passedSignals) process.on(signal, pass);
  child.once("exit", stop).once("error", stop);
  return () => wasSignalled;
}
