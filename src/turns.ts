/**
 * Lets the kclock processes of one host take turns, so that the ranks of a job do slow work once and undisturbed.
 *
 * The lock is a name in Linux's abstract socket namespace. A lock file would outlive a process that is killed,
 * and on a shared file system it would hold up other hosts. Such a name has no owner, so nothing passes over it, and
 * all that another user could do with it is to make us wait.
 */

import { once } from "node:events";
import { createServer, type Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { cacheDirectory, digest } from "./files.js";

const pollMs = 50;
/** A holder may have been stopped. A turn only saves work, so the wait ends. */
const patienceMs = 120_000;

/** Runs `work` when no other process with this cache is at `task`. It should first look whether it is done. */
export async function inTurn<T>(task: string, work: () => Promise<T>): Promise<T> {
  const lock = await acquire(`\0kclock-${digest(cacheDirectory(), task)}`);
  try {
    return await work();
  } finally {
    lock?.close();
  }
}

async function acquire(name: string): Promise<Server | undefined> {
  for (let waitedMs = 0; waitedMs < patienceMs; waitedMs += pollMs) {
    const server = createServer((socket) => socket.destroy());
    try {
      await once(server.listen({ path: name, exclusive: true }), "listening");
      return server;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") break;
    }
    await sleep(pollMs);
  }
  return undefined;
}
