/**
 * Writes a large export on a second thread, since the system takes a third as long to store the bytes as it takes
 * to make them. The two go round a ring of buffers in shared memory.
 */

import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { packageRoot } from "../../base/files.js";

export const ringLength = 8;

/** Indices in `state`. The length of each buffer follows them. */
export const State = { isReady: 0, sent: 1, written: 2, errno: 3, lengths: 4 } as const;

export interface WriteBehindJob {
  readonly descriptor: number;
  readonly buffers: readonly SharedArrayBuffer[];
  readonly state: Int32Array;
}

export class WriteBehind {
  private readonly state = new Int32Array(new SharedArrayBuffer(4 * (State.lengths + ringLength)));
  private readonly views: DataView[];
  private readonly worker: Worker;
  private sent = 0;

  constructor(descriptor: number, bufferBytes: number) {
    const buffers = Array.from({ length: ringLength }, () => new SharedArrayBuffer(bufferBytes));
    const workerData: WriteBehindJob = { descriptor, buffers, state: this.state };
    const script = join(packageRoot, "dist/present/export/write-behind-thread.js");
    this.views = buffers.map((buffer) => new DataView(buffer));
    // One that fails to start is never ready, and so never used.
    this.worker = new Worker(script, { workerData, execArgv: [] }).on("error", () => {});
  }

  get isReady(): boolean {
    return Atomics.load(this.state, State.isReady) === 1;
  }

  /** The buffer to fill next. */
  get view(): DataView {
    return this.views[this.sent % ringLength];
  }

  /** Hands over so much of `view`, and waits until the next is free. */
  send(length: number): void {
    this.state[State.lengths + (this.sent % ringLength)] = length;
    Atomics.store(this.state, State.sent, ++this.sent);
    Atomics.notify(this.state, State.sent);
    this.waitUntilWritten(this.sent - ringLength + 1);
  }

  drain(): void {
    this.waitUntilWritten(this.sent);
  }

  /** Afterwards the descriptor can be closed. */
  close(): void {
    try {
      this.drain();
    } finally {
      void this.worker.terminate();
    }
  }

  private waitUntilWritten(count: number): void {
    const { state } = this;
    for (
      let written = Atomics.load(state, State.written);
      written < count;
      written = Atomics.load(state, State.written)
    ) {
      Atomics.wait(state, State.written, written);
    }
    const errno = Atomics.load(state, State.errno);
    if (errno !== 0) throw Object.assign(new Error("a write failed"), { errno });
  }
}
