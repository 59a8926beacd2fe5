/**
 * Unpacks the next launch on a second thread, while the reader's caller works on this one. Unpacking takes half as
 * long as all that a report does with the records.
 */

import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { packageRoot } from "../base/files.js";
import { type Packed, unpack } from "./packing.js";
import type { Records } from "./schema.js";

/** Indices in the shared `state`. Jobs are numbered from 1. */
export const State = { isReady: 0, done: 1, firstBad: 2, length: 3 } as const;

export type Job = Parameters<typeof unpack>;

/** Measured: with fewer words, starting the thread and handing it a launch take longer than they save. */
const least = { traceWords: 2 ** 22, launchWords: 2 ** 15 };

export class Unpacker {
  private readonly state = new Int32Array(new SharedArrayBuffer(4 * State.length));
  /** The caller has one launch while the next is unpacked. */
  private readonly buffers: Uint32Array[] = [new Uint32Array(), new Uint32Array()];
  private worker: Worker | undefined;
  private words = 0;
  private sent = 0;

  /** Room for a launch's records, which the launch after the next takes over. */
  room(length: number): Uint32Array {
    const { buffers } = this;
    buffers.reverse();
    if (length > buffers[0].length)
      buffers[0] = new Uint32Array(new SharedArrayBuffer(4 * Math.ceil(1.25 * length)));
    return buffers[0].subarray(0, length);
  }

  /** As `unpack`, whose answer it gives when that is asked for. It does not keep `packed`. */
  begin(packed: Packed, records: Records, streamWords: number): () => boolean {
    const worker = this.workerFor(records.streams.length + records.zones.length);
    if (!worker) {
      const isWhole = unpack(packed, records, streamWords);
      return () => isWhole;
    }
    // A message has a copy of all the buffer that a view is on.
    worker.postMessage([{ ...packed, body: packed.body.slice() }, records, streamWords] satisfies Job);
    const job = ++this.sent;
    return () => this.waitFor(job);
  }

  close(): void {
    void this.worker?.terminate();
  }

  /** One that fails to start is never ready, and so never used. */
  private workerFor(words: number): Worker | undefined {
    if (words < least.launchWords) return undefined;
    this.words += words;
    if (this.words >= least.traceWords && !this.worker) {
      const script = join(packageRoot, "dist/trace/unpack-ahead-thread.js");
      this.worker = new Worker(script, { workerData: this.state, execArgv: [] }).on("error", () => {});
      this.worker.unref();
    }
    return Atomics.load(this.state, State.isReady) === 1 ? this.worker : undefined;
  }

  private waitFor(job: number): boolean {
    const { state } = this;
    for (let done = Atomics.load(state, State.done); done < job; done = Atomics.load(state, State.done))
      Atomics.wait(state, State.done, done);
    const firstBad = Atomics.load(state, State.firstBad);
    return firstBad === 0 || job < firstBad;
  }
}
