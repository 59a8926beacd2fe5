/**
 * Says that kernels are being compiled with probes, once that has held the program up for long.
 *
 * The program shares the terminal, and a line of progress replaces whatever it has left on the last line. So short
 * compiles, which may come at any time, are not shown.
 */

import { formatCount } from "../base/quantities.js";
import type { OnProgress } from "../launchers/launcher.js";

/** Compiles that follow each other so closely are one stretch of work, which is shown when it has taken so long. */
const [pauseMs, quietMs] = [500, 1500];

export class Compiling {
  private running = 0;
  private stretch: { readonly beganMs: number; isShown: boolean } | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onProgress: OnProgress = () => {}) {}

  /** `work` may give the thread no rest until it ends. */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    this.change(1);
    try {
      return await work();
    } finally {
      this.change(-1);
    }
  }

  /** So many more compiles are under way, or so many fewer. */
  change(by: number): void {
    if (by === 0) return;
    this.running += by;
    this.stretch ??= { beganMs: performance.now(), isShown: false };
    this.draw();
  }

  stop(): void {
    clearTimeout(this.timer);
    if (this.stretch?.isShown) this.onProgress(null);
    this.stretch = undefined;
  }

  private draw(): void {
    const { stretch, running } = this;
    if (!stretch) return;
    const ms = performance.now() - stretch.beganMs;
    stretch.isShown ||= ms >= quietMs;
    if (stretch.isShown)
      this.onProgress(`Compiling kernels with probes, for ${formatCount(Math.round(ms / 1000))} s`);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => (running > 0 ? this.draw() : this.stop()), pauseMs).unref();
  }
}
