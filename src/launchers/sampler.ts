/** The host's side of a calibration kernel, which is the same for every API. */

import type { ClockScope } from "../clocks/clock.js";
import type { Sample, Sampler } from "../clocks/measure.js";

/** Two readings of 64 bits. */
export const sampleBytes = 16;

interface CalibrationKernel {
  /** How many more turns of work separate the samples of a padded burst, if the usual number is too many. */
  readonly fullPadding?: number;
  prepare(sampleCount: number, padding: number): void;
  /** Returns once the launch has finished. The host's clock is read around it, so it does nothing else. */
  launch(): void;
  /** The start of what it wrote: row after row, each with a sample of every scope. */
  read(bytes: number): Uint8Array;
}

export function samplerOf(scopes: readonly ClockScope[], kernel: CalibrationKernel): Sampler {
  const { fullPadding = 4096 } = kernel;
  return {
    burst(length, isPadded = false) {
      kernel.prepare(length, isPadded ? fullPadding : 0);
      const beforeNs = performance.now() * 1e6;
      kernel.launch();
      const afterNs = performance.now() * 1e6;
      const { buffer, byteOffset, byteLength } = kernel.read(length * scopes.length * sampleBytes);
      const data = new DataView(buffer, byteOffset, byteLength);
      const sampleAt = (at: number): Sample => [data.getBigUint64(at, true), data.getBigUint64(at + 8, true)];
      const samplesOf = (column: number) =>
        Array.from({ length }, (_, row) => sampleAt((row * scopes.length + column) * sampleBytes));
      return {
        beforeNs,
        afterNs,
        samples: new Map(scopes.map((scope, column) => [scope, samplesOf(column)])),
      };
    },
    sleep: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  };
}
