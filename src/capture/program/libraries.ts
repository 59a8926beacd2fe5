/**
 * Which libraries a program uses, to say why no shim heard from it. It is watched from outside, since anything that
 * we loaded into it, or asked its loader to log, it could notice.
 */

import * as fs from "node:fs";
import { basename, delimiter, join } from "node:path";
import { systemMessage } from "../../base/files.js";
import type { Environment } from "../backends/backend.js";

/** Most programs load their libraries early, so each pause is longer than the last. */
const [firstPauseMs, longestPauseMs] = [2, 1000];

/** An executable has its strings before its debug information, which can take gigabytes. */
const maxHeadBytes = 64 * 2 ** 20;

/** A process may end, or be another user's. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch (error) {
    if (systemMessage(error)) return [];
    throw error;
  }
}

function familyOf(pid: string): string[] {
  const children = orNothing(() =>
    fs
      .readdirSync(`/proc/${pid}/task`)
      .flatMap(
        (thread) => fs.readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8").match(/\d+/g) ?? [],
      ),
  );
  return [pid, ...children.flatMap(familyOf)];
}

/** Adds the files that the process and its descendants have mapped to `found`, again and again until `isDone`. */
export function watchLibraries(pid: number, found: Set<string>, isDone: () => boolean): void {
  const look = (pauseMs: number) => {
    if (isDone()) return;
    for (const member of familyOf(String(pid))) {
      const paths = orNothing(() => fs.readFileSync(`/proc/${member}/maps`, "utf8").match(/\/.*/g) ?? []);
      for (const path of paths) found.add(path);
    }
    setTimeout(look, pauseMs, Math.min(1.5 * pauseMs, longestPauseMs)).unref();
  };
  look(firstPauseMs);
}

/** A program, for what a look at it may have come too early or too late to see. */
export class Executable {
  private constructor(
    readonly name: string,
    private readonly head: Buffer,
  ) {}

  /** Every word of the command that names one, since the first may be a wrapper such as `env`. */
  static allIn(command: readonly string[], { PATH = "" }: Environment): Executable[] {
    return command.flatMap((word, index) => {
      const isSearched = index === 0 && !word.includes("/");
      const paths = isSearched ? PATH.split(delimiter).map((directory) => join(directory, word)) : [word];
      const [path] = paths.flatMap((path) => orNothing(() => (isRunnable(path) ? [path] : [])));
      const heads = path ? orNothing(() => [headOf(path)]) : [];
      return heads
        .filter((head) => head.toString("latin1", 0, 4) === "\x7fELF")
        .map((head) => new Executable(basename(word), head));
    });
  }

  /** Such as the name of a library that it is linked with, or opens itself. */
  mentions(text: string): boolean {
    return this.head.includes(text);
  }

  get is32Bit(): boolean {
    return this.head[4] === 1;
  }

  /** The path of a dynamic loader comes right after the headers. */
  get isStatic(): boolean {
    return !/\/ld[-\w]*\.so/.test(this.head.toString("latin1", 0, 4096));
  }
}

function isRunnable(path: string): boolean {
  fs.accessSync(path, fs.constants.X_OK);
  return fs.statSync(path).isFile();
}

function headOf(path: string): Buffer {
  const descriptor = fs.openSync(path, "r");
  try {
    const head = Buffer.alloc(Math.min(fs.fstatSync(descriptor).size, maxHeadBytes));
    return head.subarray(0, fs.readSync(descriptor, head));
  } finally {
    fs.closeSync(descriptor);
  }
}
