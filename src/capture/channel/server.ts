/** The private socket on which a program's shims reach us. */

import { once } from "node:events";
import { chmodSync, symlinkSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { fileFailure, systemMessage, withScratch } from "../../base/files.js";
import { HeaderMessage } from "../../records/header-buffer.js";
import type { Backend } from "../backends/backend.js";
import type { Recording } from "../output/recording.js";
import { missedWhileStopped, readBacklog } from "./backlog.js";
import { readBackend, readLoaded } from "./messages.js";
import {
  encodeFrame,
  type Field,
  type FieldReader,
  MessageKind,
  readFrames,
  stateSuffix,
} from "./protocol.js";

/** Our side of one device's connection. */
export interface Connection {
  /** Gives the answer, if the message is a question. */
  handle(kind: number, fields: FieldReader): Promise<Field[] | undefined> | Field[] | undefined;
  /** `wasCutOff` is false if we ended the connection ourselves. */
  close?(wasCutOff: boolean): void;
}

export interface Service {
  readonly backends: readonly Backend[];
  /** Takes the warnings. Once it has stopped, shims are sent away. */
  readonly recording: Pick<Recording, "stop" | "addNote">;
  /** Given the fields of a `device` message. Without a connection, nothing is recorded. */
  connect(fields: FieldReader): Connection | undefined;
  /** The same for the header's `session` message. */
  connectHeader?(fields: FieldReader): Connection | undefined;
  onLoaded?(libraries: readonly string[]): void;
}

/** How long we sit idle for a process that outlives the program, and how long it may keep us busy. */
const [lingerMs, longestLingerMs] = [1000, 15_000];

/** A socket's whole path may have 107 bytes. */
const maxDirectoryBytes = 80;

/** Serves shims while `work` runs, then reads what they have already sent. */
export function serveShims<T>(service: Service, work: (socketPath: string) => Promise<T>): Promise<T> {
  const parent = Buffer.byteLength(resolve(tmpdir())) <= maxDirectoryBytes ? tmpdir() : "/tmp";
  return withScratch(async (directory) => {
    const open = new Map<Socket, Promise<void>>();
    const socketPath = join(directory, "socket");
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      const conversation = converse(socket, socketPath, service).catch((error) =>
        noteFailure(service, error),
      );
      open.set(
        socket,
        conversation.finally(() => open.delete(socket)),
      );
    });
    await listenPrivately(server, socketPath);
    try {
      return await work(socketPath);
    } finally {
      await linger(open);
      server.close();
      if ([...open.keys()].some((socket) => socket.readable)) {
        const message =
          "a process was still using a device after the program ended; its later launches are missing";
        service.recording.addNote({ code: "still-running", message });
      }
      for (const socket of open.keys()) socket.destroy();
      await Promise.all(open.values());
      const missed = await missedWhileStopped(socketPath);
      if (missed) service.recording.addNote(missed);
    }
  }, parent);
}

/**
 * Only idle time counts, or a busy machine would lose what the program sent just before it ended. No turn counts
 * for much more than its sleep, since this process may have been stopped in it.
 */
async function linger(open: ReadonlyMap<Socket, Promise<void>>): Promise<void> {
  const turnMs = lingerMs / 10;
  for (let idleMs = 0, allMs = 0; open.size > 0 && idleMs < lingerMs && allMs < longestLingerMs; ) {
    const start = performance.eventLoopUtilization();
    await Promise.race([Promise.all(open.values()), sleep(turnMs, undefined, { ref: false })]);
    const { idle, active } = performance.eventLoopUtilization(start);
    idleMs += Math.min(idle, turnMs);
    allMs += Math.min(idle + active, 2 * turnMs);
  }
}

/** Its directory keeps others out from the start. Its own mode is set so that no umask keeps the program out. */
async function listenPrivately(server: Server, path: string): Promise<void> {
  try {
    await once(server.listen(path), "listening");
    chmodSync(path, 0o600);
    symlinkSync(`/proc/${process.pid}/stat`, path + stateSuffix);
  } catch (error) {
    server.close();
    throw fileFailure(
      error,
      path,
      "open the capture socket",
      "set TMPDIR to a directory on a local file system",
    );
  }
}

async function converse(socket: Socket, socketPath: string, service: Service): Promise<void> {
  let connection: Connection | undefined;
  let backlog: string | undefined;
  let hasEnded = false;
  async function* bytes() {
    let received = 0;
    try {
      for await (const piece of socket) {
        received += piece.length;
        yield piece;
      }
    } catch (error) {
      // A shim that has given up on an answer may be gone when that comes.
      if (!systemMessage(error)) throw error;
    }
    if (backlog) yield* readBacklog(socketPath, backlog, received);
    hasEnded = true;
  }
  try {
    for await (const { kind, fields } of readFrames(bytes())) {
      if (kind === MessageKind.hello) {
        backlog = fields.text();
        continue;
      }
      if (kind === MessageKind.loaded) service.onLoaded?.(readLoaded(fields));
      if (kind === MessageKind.supply) {
        const answer = await readBackend(fields, service.backends).supply?.(fields);
        socket.write(encodeFrame(kind, answer ?? []));
        continue;
      }
      if (service.recording.stop) break;
      if (kind === MessageKind.device) connection = service.connect(fields);
      if (kind === HeaderMessage.session) connection = service.connectHeader?.(fields);
      if (!connection) break;
      const answer = await connection.handle(kind, fields);
      if (answer) socket.write(encodeFrame(kind, answer));
    }
  } finally {
    connection?.close?.(hasEnded);
  }
}

/** The connection is closed by now, which tells the shim to let the program run on unrecorded. */
function noteFailure({ recording }: Service, error: unknown): void {
  const wasCutOff =
    systemMessage(error) || (error as NodeJS.ErrnoException).code === "ERR_STREAM_PREMATURE_CLOSE";
  if (wasCutOff) return;
  recording.addNote({
    code: "capture-failed",
    message: `recording of a device stopped on a fault in kclock: ${error}`,
  });
}
