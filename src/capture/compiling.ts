/**
 * Says that kernels are being compiled with probes, once that has held the program up for long.
 *
 * The program shares the terminal, and a line of progress replaces whatever it has left on the last line. So short
 * compiles, which may come at any time, are not shown.
 */

import { formatCount } from "../base/quantities.js";
import type { OnProgress } from "../launchers/launcher.js";

/** Compiles are one stretch of work until there is a pause, and are shown once they have taken so long in sum. */
const [pauseMs, quietMs, redrawMs] = [2000, 1500, 500];

export class Compiling {
  private running = 0;
  private busyMs = 0;
  private changedAtMs = 0;
  private isShown = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly onProgress: OnProgress = () => {}) {}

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
    const ms = performance.now() - this.changedAtMs;
    if (this.running > 0) this.busyMs += ms;
    else if (ms > pauseMs) this.busyMs = 0;
    this.changedAtMs += ms;
    this.running += by;
    if (this.running > 0) this.draw();
    else this.stop();
  }

  /** The program goes on at once, so the line must be gone. */
  stop(): void {
    clearTimeout(this.timer);
    if (this.isShown) this.onProgress(null);
    this.isShown = false;
  }

  private draw(): void {
    const seconds = formatCount(Math.round(this.busyMs / 1000));
    this.isShown = this.busyMs >= quietMs;
    if (this.isShown) this.onProgress(`Compiling kernels with probes, for ${seconds} s`);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.change(0), redrawMs).unref();
  }
}
