/**
 * Unpacks the next launches on other threads, while the reader's caller works on this one. Unpacking takes about twice
 * as long as all that a report does with the records.
 */

import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { packageRoot } from "../base/files.js";
import { type Packed, unpack } from "./packing.js";
import type { Records } from "./schema.js";

/** So many launches are begun before the caller gets the one before them. Each has a thread. */
export const launchesAhead = 2;

/** Indices in a thread's shared `state`. Its jobs are numbered from 1. */
export const State = { isReady: 0, done: 1, firstBad: 2, length: 3 } as const;

export type Job = Parameters<typeof unpack>;

/** With fewer words, starting the threads and handing one a launch take longer than they save. */
const least = { traceWords: 2 ** 22, launchWords: 2 ** 15 };

/** Moves the first to the end, and gives it. */
function rotated<Item>(items: Item[]): Item {
  items.push(...items.splice(0, 1));
  return items[items.length - 1];
}

export class Unpacker {
  private readonly rooms = Array.from({ length: launchesAhead + 1 }, () => ({
    words: new Uint32Array() as Uint32Array,
  }));
  private threads: UnpackThread[] = [];
  private words = 0;

  /** Room for a launch's records, which is theirs until the caller has asked for a later launch. */
  room(length: number): Uint32Array {
    const room = rotated(this.rooms);
    if (length > room.words.length)
      room.words = new Uint32Array(new SharedArrayBuffer(4 * Math.ceil(1.25 * length)));
    return room.words.subarray(0, length);
  }

  /** As `unpack`, whose answer it gives when that is asked for. It does not keep `packed`. */
  begin(packed: Packed, records: Records, streamWords: number): () => boolean {
    const thread = this.threadFor(records.streams.length + records.zones.length);
    // A message has a copy of all the buffer that a view is on.
    if (thread?.isReady)
      return thread.begin([{ ...packed, body: packed.body.slice() }, records, streamWords]);
    const isWhole = unpack(packed, records, streamWords);
    return () => isWhole;
  }

  close(): void {
    for (const thread of this.threads) thread.close();
  }

  private threadFor(words: number): UnpackThread | undefined {
    if (words < least.launchWords) return undefined;
    this.words += words;
    if (this.words < least.traceWords) return undefined;
    if (this.threads.length === 0)
      this.threads = Array.from({ length: launchesAhead }, () => new UnpackThread());
    return rotated(this.threads);
  }
}

class UnpackThread {
  private readonly state = new Int32Array(new SharedArrayBuffer(4 * State.length));
  private readonly worker: Worker;
  private sent = 0;

  constructor() {
    const script = join(packageRoot, "dist/trace/unpack-ahead-thread.js");
    // One that fails to start is never ready, and so never used.
    this.worker = new Worker(script, { workerData: this.state, execArgv: [] }).on("error", () => {});
    this.worker.unref();
  }

  get isReady(): boolean {
    return Atomics.load(this.state, State.isReady) === 1;
  }

  begin(job: Job): () => boolean {
    this.worker.postMessage(job);
    const number = ++this.sent;
    return () => this.waitFor(number);
  }

  close(): void {
    void this.worker.terminate();
  }

  private waitFor(job: number): boolean {
    const { state } = this;
    for (let done = Atomics.load(state, State.done); done < job; done = Atomics.load(state, State.done))
      Atomics.wait(state, State.done, done);
    const firstBad = Atomics.load(state, State.firstBad);
    return firstBad === 0 || job < firstBad;
  }
}
