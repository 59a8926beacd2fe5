/**
 * What this process was started with, and so what a program would have been started with in its place.
 *
 * Node resets signals, raises the limit on open files and marks descriptors to be closed, all before any JavaScript
 * runs. The `kclock` command therefore begins as a shell script that takes notes (`cli/main.sh`). Under
 * `node main.js`, and in a program that uses the library, there are none, and we recover what is left.
 */

import { closeSync, existsSync, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { constants } from "node:os";
import { basename } from "node:path";
import { disregard, passedSignals } from "../../base/signals.js";
import type { Environment } from "../backends/backend.js";
import { descriptorsAtStart, descriptorsBeforeNode, isNonBlocking } from "./descriptors.js";
import { actionOf, bitOf, O_CLOEXEC, posix, SIG_DFL, SignalAction, standardSignals } from "./posix.js";
import { decodeStrings, readable } from "./system-text.js";

export interface Inheritance {
  readonly env: Environment;
  readonly descriptors: readonly number[];
  /** Those of the standard streams that came so. Node makes any pipe non-blocking once it is used. */
  readonly nonBlocking: readonly number[];
  /** Sets of signals. */
  readonly ignored: bigint;
  readonly blocked: bigint;
  /** The soft limit, if it is known. */
  readonly maxOpenFiles?: bigint | undefined;
}

const notePrefix = "KCLOCK_START_";

let kept: Inheritance | undefined;

/** For the command line, before anything opens a file, uses a standard stream or listens for a signal. */
export function keepInheritance(): void {
  if (process.platform !== "linux") return;
  const notes = takeNotes();
  const noted = (pattern: RegExp, base = "") => {
    const digits = pattern.exec(notes.STATE ?? "")?.[1];
    return digits === undefined ? undefined : BigInt(base + digits);
  };
  const paths = notes.DESCRIPTORS?.match(/\S+/g) ?? [];
  const descriptors = notes.STATE ? paths.map((path) => Number(basename(path))) : descriptorsAtStart();
  kept = {
    env: notedEnvironment(notes) ?? ownEnvironment(),
    descriptors,
    nonBlocking: descriptors.filter((descriptor) => descriptor <= 2 && isNonBlocking(descriptor)),
    ignored: noted(/^SigIgn:\s+(\w+)/m, "0x") ?? signalsThatNodeReset(),
    blocked: noted(/^SigBlk:\s+(\w+)/m, "0x") ?? 0n,
    maxOpenFiles: noted(/^Max open files\s+(\d+)/m),
  };
  outlive(kept.ignored | kept.blocked);
}

export function inheritance(): Inheritance {
  if (kept) return kept;
  const env = ownEnvironment();
  // A forked Node inherits one for itself, over which it speaks to its parent.
  const channel = (process.channel as { fd?: number } | undefined)?.fd;
  const early = descriptorsBeforeNode().filter((descriptor) => descriptor !== channel);
  const descriptors = [...new Set([...early, ...launcherDescriptors(env)])];
  return { env, descriptors, nonBlocking: [], ignored: 0n, blocked: 0n };
}

const outputPaths: string[] = [];

/** For an output that is written after the program has ended, and may be an inherited pipe, as `/dev/fd/3`. */
export function holdOpen(path: string): void {
  outputPaths.push(path);
}

/**
 * Once the program has the pipes and sockets, our copies would keep their other ends from seeing it close them. Each
 * number stays taken, for a second run. In the library they are the caller's.
 */
export function letGoOfPipes(): void {
  const outputs = outputPaths.filter(existsSync).map((path) => statSync(path));
  const nothing = openSync("/dev/null", "r+");
  for (const descriptor of kept?.descriptors.filter((each) => each > 2) ?? []) {
    const file = fstatSync(descriptor);
    const isOutput = outputs.some(({ dev, ino }) => dev === file.dev && ino === file.ino);
    if ((file.isFIFO() || file.isSocket()) && !isOutput) posix.dup3(nothing, descriptor, O_CLOEXEC);
  }
  closeSync(nothing);
}

/** Given the last of this process's arguments as Node decoded them, gives them with the bytes that they came with. */
export function exactArguments(decoded: readonly string[]): readonly string[] {
  return kept ? decodeStrings(readFileSync("/proc/self/cmdline")).slice(-decoded.length) : decoded;
}

/** They leave the environment, or a kclock further down would take them for its own. */
function takeNotes(): Environment {
  const notes: Environment = {};
  for (const name of Object.keys(process.env).filter((name) => name.startsWith(notePrefix))) {
    notes[name.slice(notePrefix.length)] = process.env[name];
    delete process.env[name];
  }
  return notes;
}

function notedEnvironment(notes: Environment): Environment | undefined {
  const parts = [];
  while (notes[`ENVIRONMENT_${parts.length}`]) parts.push(notes[`ENVIRONMENT_${parts.length}`]);
  return parts.length > 0
    ? Object.fromEntries(variablesIn(Buffer.from(parts.join(""), "base64")))
    : undefined;
}

/** `process.env`, with the bytes that Node could not decode. It hides a variable whose very name has such bytes. */
function ownEnvironment(): Environment {
  const unchanged = variablesIn(readFileSync("/proc/self/environ")).filter(
    ([name, value]) => name !== readable(name) || process.env[name] === readable(value),
  );
  return { ...process.env, ...Object.fromEntries(unchanged) };
}

function variablesIn(list: Buffer): [name: string, value: string][] {
  return decodeStrings(list).flatMap((assignment) => {
    const [name, value] = assignment.split(/=(.*)/s, 2);
    return value === undefined ? [] : [[name, value]];
  });
}

/** Over these a cluster's launcher speaks to a rank: `PMI_FD` for MPICH and Slurm, and the other for Cray. */
function launcherDescriptors({ PMI_FD, PMI_CONTROL_FD }: Environment): number[] {
  return `${PMI_FD},${PMI_CONTROL_FD}`.match(/\d{1,9}/g)?.map(Number) ?? [];
}

/**
 * Node resets only the signals that were ignored, and on x86-64 that leaves a sign: `exec` clears each signal's
 * restorer, and `sigaction` sets it. The signals that Node then handles itself, such as SIGINT, tell nothing.
 */
function signalsThatNodeReset(): bigint {
  const atDefault = standardSignals.filter((signal) => actionOf(signal)[SignalAction.handler] === SIG_DFL);
  const marked = atDefault.filter((signal) => actionOf(signal)[SignalAction.restorer] !== 0n);
  // Nobody ignores this one, so that sign on it comes from a Node that resets them all.
  if (marked.includes(constants.signals.SIGILL)) return 0n;
  return marked.reduce((set, signal) => set | bitOf(signal), 0n);
}

/** A signal that would not end the program must not end its recording. */
function outlive(signals: bigint): void {
  for (const name of passedSignals) if (signals & bitOf(constants.signals[name])) disregard(name);
}
