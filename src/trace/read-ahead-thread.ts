/** The thread that `read-ahead.ts` starts. */

import { workerData } from "node:worker_threads";
import { KclockError } from "../base/diagnostic.js";
import { type Chunk, readRest } from "./chunks.js";
import { advance, type Batch, Count, type ReadAheadJob } from "./read-ahead.js";

const { file, descriptor, port, counters }: ReadAheadJob = workerData;

const slabBytes = 4 * 2 ** 20;
const slabs = [new SharedArrayBuffer(0), new SharedArrayBuffer(0)];
let chunks: Chunk[] = [];
let sent = 0;
let filled = 0;

function send(ending?: Batch["ending"]): void {
  port.postMessage({ chunks, ending } satisfies Batch);
  advance(counters, Count.sent);
  [chunks, filled] = [[], 0];
  // The next batch goes into the slab of the one before this.
  if (!ending) Atomics.wait(counters, Count.used, sent++ - 1);
}

function allocate(bytes: number): Uint8Array {
  if (filled > 0 && filled + bytes > slabs[sent % 2].byteLength) send();
  if (filled === 0 && slabs[sent % 2].byteLength < Math.max(bytes, slabBytes)) {
    slabs[sent % 2] = new SharedArrayBuffer(Math.max(Math.ceil(1.25 * bytes), slabBytes));
  }
  filled += bytes;
  return new Uint8Array(slabs[sent % 2], filled - bytes, bytes);
}

port.once("message", (offset: number) => {
  try {
    const source = readRest(file, descriptor, offset, allocate);
    let next = source.next();
    for (; !next.done; next = source.next()) chunks.push(next.value);
    send({ truncatedBytes: next.value });
  } catch (error) {
    send(error instanceof KclockError ? { diagnostic: error.diagnostic } : { failure: error });
  }
});
advance(counters, Count.ready);
