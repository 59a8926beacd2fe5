/**
 * What shims leave in files beside the socket while kclock is stopped, so that the program need not wait.
 *
 * A backlog begins with a `backlogHead`. Byte N of the connection follows at N past the head. The bytes that went
 * through the socket are holes.
 */

import { createReadStream, existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { plural } from "../../base/quantities.js";
import type { Note } from "../../trace/schema.js";
import { backlogHead } from "./messages/shared.js";
import { backlogInfix } from "./protocol.js";
import { decode, encode } from "./wire.js";

export const stoppedCode = "kclock-stopped";

const blankHead = { missedLaunches: 0n, hasUnanswered: false, hasLostBytes: false };
export const backlogHeadBytes = encode(backlogHead, blankHead).length;

/** What follows the first `received` bytes of a connection, whose shim gave `path` in its `hello`. */
export async function* readBacklog(
  socketPath: string,
  path: string,
  received: number,
): AsyncGenerator<Buffer> {
  const file = join(dirname(socketPath), basename(path));
  if (existsSync(file)) yield* createReadStream(file, { start: backlogHeadBytes + received });
}

/** What all the shims of a program have missed, if anything. */
export async function missedWhileStopped(socketPath: string): Promise<Note | undefined> {
  const directory = dirname(socketPath);
  let [launches, hasUnanswered, hasLostBytes] = [0, false, false];
  for (const name of await readdir(directory).catch(() => [])) {
    if (!name.includes(backlogInfix)) continue;
    const bytes = await buffer(createReadStream(join(directory, name), { end: backlogHeadBytes - 1 }));
    const head = decode(backlogHead, Buffer.concat([bytes], backlogHeadBytes));
    launches += Number(head.missedLaunches);
    hasUnanswered ||= head.hasUnanswered;
    hasLostBytes ||= head.hasLostBytes;
  }
  const count = `${hasLostBytes ? "at least " : ""}${plural(launches, "launch", "launches")}`;
  const losses = [
    launches > 0 && `the trace lacks ${count}`,
    hasUnanswered && "a device that needed its answer meanwhile was not recorded from then on",
    hasLostBytes && "the temporary directory had no room for the records that waited for it",
  ].filter(Boolean);
  if (losses.length === 0) return undefined;
  return {
    code: stoppedCode,
    message: `kclock was stopped while the program went on: ${losses.join("; ")}`,
  };
}
