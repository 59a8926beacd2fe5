/**
 * Reads and checks a large trace on a second thread, while the first analyses what has come. They take turns
 * with two slabs of shared memory, each of which carries one batch of chunks. Until the second thread has started,
 * if it ever does, the first reads for itself.
 */

import { join } from "node:path";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { type Diagnostic, KclockError } from "../base/diagnostic.js";
import { packageRoot } from "../base/files.js";
import { type Chunk, type Chunks, readChunks } from "./chunks.js";

export interface ReadAheadJob {
  readonly file: string;
  readonly descriptor: number;
  readonly port: MessagePort;
  readonly counters: Int32Array;
}

/** Indices in `counters`. */
export const Count = { ready: 0, sent: 1, used: 2 } as const;

export interface Batch {
  readonly chunks: Chunk[];
  /** The last batch has one of these. */
  readonly ending?: { truncatedBytes: number } | { diagnostic: Diagnostic } | { failure: unknown };
}

export function advance(counters: Int32Array, index: number): void {
  Atomics.add(counters, index, 1);
  Atomics.notify(counters, index);
}

export function* readAhead(file: string, descriptor: number): Chunks {
  const { port1: port, port2 } = new MessageChannel();
  const counters = new Int32Array(new SharedArrayBuffer(4 * Object.keys(Count).length));
  const workerData: ReadAheadJob = { file, descriptor, port: port2, counters };
  const script = join(packageRoot, "dist/trace/read-ahead-thread.js");
  const worker = new Worker(script, { workerData, transferList: [port2], execArgv: [] }).on(
    "error",
    () => {},
  );
  // A caller may leave the chunks unfinished, and its process must still end.
  worker.unref();
  try {
    const truncatedBytes = yield* untilHandedOver(readChunks(file, descriptor), counters, port);
    if (truncatedBytes !== undefined) return truncatedBytes;
    for (let used = 0; ; used++) {
      Atomics.wait(counters, Count.sent, used);
      const { chunks, ending } = (receiveMessageOnPort(port) as { message: Batch }).message;
      yield* chunks;
      if (ending && "truncatedBytes" in ending) return ending.truncatedBytes;
      if (ending) throw "diagnostic" in ending ? new KclockError(ending.diagnostic) : ending.failure;
      advance(counters, Count.used);
    }
  } finally {
    port.close();
    void worker.terminate();
  }
}

/** Returns as `chunks` does if they end first. */
function* untilHandedOver(chunks: Chunks, counters: Int32Array, port: MessagePort) {
  for (;;) {
    const next = chunks.next();
    if (next.done) return next.value;
    const isReady = Atomics.load(counters, Count.ready) === 1;
    if (isReady) port.postMessage(next.value.end);
    yield next.value;
    if (isReady) return undefined;
  }
}
