/**
 * What shims leave in files beside the socket while kclock is stopped, so that the program need not wait.
 *
 * A backlog begins with a head: the launches that its shim passed over (64 bits), whether a question went
 * unanswered, and whether the file lacked room (32 bits each). Byte N of the connection follows at N past the
 * head. The bytes that went through the socket are holes.
 */

import { createReadStream, existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { plural } from "../../base/quantities.js";
import type { Note } from "../../trace/schema.js";
import { backlogHeadBytes, backlogInfix, FieldReader } from "./protocol.js";

export const stoppedCode = "kclock-stopped";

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
    const head = new FieldReader(Buffer.concat([bytes], backlogHeadBytes));
    launches += Number(head.long());
    hasUnanswered = head.flag() || hasUnanswered;
    hasLostBytes = head.flag() || hasLostBytes;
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
