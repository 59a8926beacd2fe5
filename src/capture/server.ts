/** The private socket on which a program's shims reach us. */

import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { systemMessage, withScratch } from "../files.js";
import { converse, type Session } from "./conversation.js";

/** How long a process that outlives the program may keep its connection. */
const lingerMs = 1000;

/** A socket's whole path may have 107 bytes. */
const maxDirectoryBytes = 80;

/** Serves shims while `work` runs, then reads what they have already sent. */
export function serveShims<T>(session: Session, work: (socketPath: string) => Promise<T>): Promise<T> {
  const parent = Buffer.byteLength(tmpdir()) <= maxDirectoryBytes ? tmpdir() : "/tmp";
  return withScratch(async (directory) => {
    const open = new Map<Socket, Promise<void>>();
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      const conversation = converse(socket, session).catch((error) => noteFailure(session, error));
      open.set(
        socket,
        conversation.finally(() => open.delete(socket)),
      );
    });
    const socketPath = join(directory, "socket");
    await once(server.listen(socketPath), "listening");
    try {
      return await work(socketPath);
    } finally {
      await Promise.race([Promise.all(open.values()), sleep(lingerMs, undefined, { ref: false })]);
      server.close();
      if ([...open.keys()].some((socket) => !socket.readableEnded)) {
        const message =
          "a process was still using a device after the program ended; its later launches are missing";
        session.recording.addNote({ code: "still-running", message });
      }
      for (const socket of open.keys()) socket.destroy();
      await Promise.all(open.values());
    }
  }, parent);
}

/** The connection is closed by now, which tells the shim to let the program run on unrecorded. */
function noteFailure({ recording }: Session, error: unknown): void {
  const wasCutOff =
    systemMessage(error) || (error as NodeJS.ErrnoException).code === "ERR_STREAM_PREMATURE_CLOSE";
  if (wasCutOff) return;
  recording.addNote({
    code: "capture-failed",
    message: `recording of a device stopped on a fault in kclock: ${error}`,
  });
}
