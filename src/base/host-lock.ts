/**
 * A lock among the kclock processes of one host, so that the ranks of a job do slow work once and undisturbed.
 *
 * The lock is a name in Linux's abstract socket namespace. A lock file would outlive a process that is killed,
 * and on a shared file system it would hold up other hosts. Such a name has no owner, so nothing passes over it, and
 * all that another user could do with it is to make us wait.
 */

import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { cacheDirectory, digest } from "./files.js";

const pollMs = 50;
/** A holder may have been stopped. The lock only saves work, so the wait ends. */
const patienceMs = 120_000;

/** Runs `work` when no other process with this cache is at `task`. It should first look whether it is done. */
export async function withHostLock<T>(task: string, work: () => Promise<T>): Promise<T> {
  const lock = await waitForLock(digest(cacheDirectory(), task));
  try {
    return await work();
  } finally {
    lock?.close();
  }
}

async function waitForLock(name: string): Promise<Lock | undefined> {
  for (let waitedMs = 0; waitedMs < patienceMs; waitedMs += pollMs) {
    const lock = await tryLock(name);
    if (lock) return lock;
    await sleep(pollMs);
  }
  return undefined;
}

/** It is held until it is closed, or this process ends. */
export interface Lock {
  close(): void;
  /** From now on it does not keep this process running. */
  unref(): void;
}

/** Undefined if another holds it. Where the system has no such locks, everyone gets one. */
export async function tryLock(name: string): Promise<Lock | undefined> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen({ path: `\0kclock-${digest(name)}`, exclusive: true }), "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return undefined;
  }
  return server;
}
