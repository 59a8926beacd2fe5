/** What a launcher's process does in the same way for every API: find its device, and run a kernel in rounds. */

import { KclockError } from "../base/diagnostic.js";
import { bestOf, type Summary } from "./launcher.js";

export interface OnDevice {
  /** Without one the launcher takes the best, which saves the process that would have listed them. */
  readonly key?: string | undefined;
}

export function findDevice<Found extends { readonly facts: unknown }>(
  all: readonly Found[],
  summaryOf: (facts: Found["facts"]) => Summary,
  { key }: OnDevice,
): Found {
  const summaries = all.map((found) => ({ ...summaryOf(found.facts), found }));
  const chosen = key === undefined ? bestOf(summaries) : summaries.find((summary) => summary.key === key);
  if (chosen) return chosen.found;
  throw new KclockError({
    code: "no-device",
    message: "the device cannot be found from a new process",
    help: "see whether `kclock devices` lists it",
  });
}

export interface Rounds {
  /** The kernel is loaded once under each name, the plain copy first. A round launches each copy once, in order. */
  readonly debugNames: readonly string[];
  readonly rounds: number;
}

export function launchInRounds({ rounds }: Rounds, copies: readonly (() => void)[]): void {
  // If kclock is killed, nobody wants the rest.
  for (let round = 0, parent = process.ppid; round < rounds && process.ppid === parent; round++) {
    for (const launch of copies) launch();
  }
}

export interface JobBuffer {
  /** It is restored before every launch. */
  readonly content: Uint8Array;
  readonly isWanted: boolean;
}

/** For each argument or buffer of a job: its content after the last launch, if that was wanted. */
export type Results = (Uint8Array | null)[];

/** A device's memory, in an API that passes a buffer to a kernel as a 64-bit number. */
export interface Memory {
  allocate(bytes: number): bigint;
  write(buffer: bigint, bytes: Uint8Array): void;
  read(buffer: bigint, bytes: number): Uint8Array;
}

export const bytesOfHandle = (handle: bigint) => new Uint8Array(BigUint64Array.of(handle).buffer);

/** Puts the buffers among a kernel's arguments on the device. The other arguments pass through. */
export function placeArguments<Other>(args: readonly (JobBuffer | { value: Other })[], memory: Memory) {
  const placed = args.map((arg) =>
    "value" in arg ? arg : { ...arg, handle: memory.allocate(arg.content.length) },
  );
  return {
    values: placed.map((arg) => ("value" in arg ? arg.value : bytesOfHandle(arg.handle))),
    restore(): void {
      for (const arg of placed) if ("handle" in arg) memory.write(arg.handle, arg.content);
    },
    results: (): Results =>
      placed.map((arg) =>
        "handle" in arg && arg.isWanted ? memory.read(arg.handle, arg.content.length) : null,
      ),
  };
}
