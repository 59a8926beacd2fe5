/** Where kclock's own files are, and file access whose failures are diagnostics. */

import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";
import { getSystemErrorMap } from "node:util";
import { KclockError } from "./diagnostic.js";
import { claimDirectory, findCacheRoot } from "./private-directories.js";

export const packageRoot = fileURLToPath(new URL("../..", import.meta.url));

/** The directory to give a compiler as `-I`. */
export const includeDirectory = join(packageRoot, "include");

export function packageVersion(): string {
  return JSON.parse(fs.readFileSync(join(packageRoot, "package.json"), "utf8")).version;
}

/** A private directory for things that are slow to make, created on demand. Without a name, the cache's root. */
export function cacheDirectory(name?: string): string {
  const find = () => (name ? claimDirectory(join(findCacheRoot(), name)) : findCacheRoot());
  return accessing(process.env.KCLOCK_CACHE_DIR || tmpdir(), "create the cache directory", find, {
    help: "set KCLOCK_CACHE_DIR to a directory that you can write to",
  });
}

/** A short name for some content, for cache entries and kernel ids. */
export function digest(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 16);
}

/** The system's words for a failed call, or undefined if `error` is something else. */
export function systemMessage(error: unknown): string | undefined {
  const errno = (error as NodeJS.ErrnoException | undefined)?.errno;
  return errno === undefined ? undefined : (getSystemErrorMap().get(errno)?.[1] ?? String(error));
}

/** The diagnostic for a system call that failed on `file`. Any other error is given back. */
export function fileFailure(error: unknown, file: string, action: string, help: string): unknown {
  const cause = systemMessage(error);
  if (cause === undefined) return error;
  return new KclockError({ code: "file", message: `cannot ${action}: ${cause}`, place: { file }, help });
}

function helpFor(error: unknown): string {
  const { ENOSPC, EDQUOT, EFBIG } = constants.errno;
  return [ENOSPC, EDQUOT, EFBIG].includes(-((error as NodeJS.ErrnoException | undefined)?.errno ?? 0))
    ? "make room on the disk, or choose another place"
    : "check the path and its permissions";
}

/** Runs file-system calls on `file`, and turns their failure into a diagnostic. */
export function accessing<T>(
  file: string,
  action: string,
  work: () => T,
  { help }: { help?: string } = {},
): T {
  try {
    return work();
  } catch (error) {
    throw fileFailure(error, file, action, help ?? helpFor(error));
  }
}

export function readInput(file: string): Buffer {
  return accessing(file, "read the file", () => fs.readFileSync(file));
}

/** As the name of an output. */
export const standardOutput = "-";

export type Write = (part: string | Uint8Array) => void;

/** Writes all of `content` or nothing, so that a failure never harms what was there. */
export function writeOutput(file: string, content: string | Uint8Array): void {
  streamOutput(file, (write) => write(content));
}

/** As `writeOutput`, for content that `produce` gives part by part. It is also lent a regular file's descriptor. */
export function streamOutput(file: string, produce: (write: Write, descriptor?: number) => void): void {
  const fill = (path: string, isRegular: boolean) => {
    const descriptor = fs.openSync(path, "w");
    try {
      produce((part) => fs.writeFileSync(descriptor, part), isRegular ? descriptor : undefined);
    } finally {
      fs.closeSync(descriptor);
    }
  };
  accessing(file, "write the file", () => {
    if (file === standardOutput) return untilReaderLeaves(() => produce(writeStandardOutput));
    const existing = fs.statSync(file, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) return untilReaderLeaves(() => fill(file, false));
    const target = existing ? fs.realpathSync(file) : file;
    const draft = draftOf(target);
    try {
      fill(draft, true);
      fs.renameSync(draft, target);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  });
}

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

/** A reader such as `head` may leave early, and that is no error. */
function untilReaderLeaves(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (codeOf(error) !== "EPIPE") throw error;
  }
}

/** To the descriptor itself: `process.stdout` would queue all that a slow reader has not taken. */
function writeStandardOutput(part: string | Uint8Array): void {
  const bytes = typeof part === "string" ? Buffer.from(part) : part;
  if (isatty(1) && bytes.includes(0)) {
    const help = "redirect it, or give a file's name in place of -";
    throw new KclockError({
      code: "usage",
      message: "the output is binary, and would go to a terminal",
      help,
    });
  }
  for (let done = 0; done < bytes.length; ) {
    try {
      done += fs.writeSync(1, bytes, done);
    } catch (error) {
      // Node makes a pipe non-blocking, so the wait for room is ours.
      if (codeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

/** A fresh name beside `file`, from which a rename is atomic. */
export function draftOf(file: string): string {
  return `${file}.${randomUUID().slice(0, 8)}.tmp`;
}

export function isSameFile(a: string, b: string): boolean {
  if (a === standardOutput || b === standardOutput) return a === b;
  if (!fs.existsSync(a) || !fs.existsSync(b)) return resolve(a) === resolve(b);
  const [first, second] = [fs.statSync(a), fs.statSync(b)];
  return first.dev === second.dev && first.ino === second.ino;
}

/** Lends `work` a private directory, and removes it afterwards. */
export async function withScratch<T>(
  work: (directory: string) => T | Promise<T>,
  parent = tmpdir(),
): Promise<T> {
  const directory = accessing(
    parent,
    "create a temporary directory",
    () => fs.mkdtempSync(resolve(parent, "kclock-")),
    { help: "set TMPDIR to a directory that you can write to" },
  );
  try {
    // The umask may have taken the owner's own rights.
    fs.chmodSync(directory, 0o700);
    return await work(directory);
  } finally {
    fs.rmSync(directory, { recursive: true, force: true });
  }
}
