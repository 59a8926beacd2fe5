/** The calls of the C library that Node lacks. Numbers and layouts are those of 64-bit Linux. */

import { createRequire } from "node:module";
import type Koffi from "koffi";

const require = createRequire(import.meta.url);

/** Loaded on first use, so that whoever only reads traces needs no native code. */
const koffi = (): typeof Koffi => require("koffi");

function declare(prototype: string): (...args: unknown[]) => number {
  let call: ((...args: unknown[]) => number) | undefined;
  return (...args) => {
    call ??= koffi().load(null).func(prototype);
    return call(...args);
  };
}

export const posix = {
  confstr: declare("size_t confstr(int, void*, size_t)"),
  fcntl: declare("int fcntl(int, int, ...)"),
  dup3: declare("int dup3(int, int, int)"),
  getrlimit: declare("int getrlimit(int, void*)"),
  setrlimit: declare("int setrlimit(int, void*)"),
  sigaction: declare("int sigaction(int, void*, void*)"),
  waitpid: declare("int waitpid(int, void*, int)"),
  firstRealTimeSignal: declare("int __libc_current_sigrtmin()"),
  spawn: declare("int posix_spawn(void*, void*, void*, void*, void*, void*)"),
  initAttributes: declare("int posix_spawnattr_init(void*)"),
  setFlags: declare("int posix_spawnattr_setflags(void*, short)"),
  setBlockedSignals: declare("int posix_spawnattr_setsigmask(void*, void*)"),
  setDefaultSignals: declare("int posix_spawnattr_setsigdefault(void*, void*)"),
  initActions: declare("int posix_spawn_file_actions_init(void*)"),
  destroyActions: declare("int posix_spawn_file_actions_destroy(void*)"),
  addOpen: declare("int posix_spawn_file_actions_addopen(void*, int, str, int, int)"),
};

export const [F_GETFD, F_SETFD, F_GETFL, F_SETFL] = [1, 2, 3, 4];
export const FD_CLOEXEC = 1;
export const O_CLOEXEC = 0o2000000;
export const RLIMIT_NOFILE = 7;
export const WNOHANG = 1;
export const [POSIX_SPAWN_SETSIGDEF, POSIX_SPAWN_SETSIGMASK] = [4, 8];

/** Zeros, with room for any structure above. */
export const structure = (...words: bigint[]) =>
  BigUint64Array.from({ length: 64 }, (_, at) => words[at] ?? 0n);

/** The words of `struct sigaction`. */
export const SignalAction = { handler: 0, restorer: 18 } as const;
export const [SIG_DFL, SIG_IGN] = [0n, 1n];

/** Signal N is bit N - 1 of a set. */
export const bitOf = (signal: number): bigint => 1n << BigInt(signal - 1);

/** Those below the real-time ones, which Node leaves alone. */
export const standardSignals = Array.from({ length: 31 }, (_, at) => at + 1);

export function actionOf(signal: number): BigUint64Array {
  const action = structure();
  posix.sigaction(signal, null, action);
  return action;
}

const CS_GNU_LIBC_VERSION = 2;

/** Such as "glibc 2.36". It is empty under another C library. */
export function libcVersion(): string {
  if (process.platform !== "linux") return "";
  const text = Buffer.alloc(64);
  return text.toString("latin1", 0, posix.confstr(CS_GNU_LIBC_VERSION, text, text.length) - 1);
}

export const addressOf = (bytes: Buffer): bigint => koffi().address(bytes);
