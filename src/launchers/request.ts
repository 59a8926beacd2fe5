/** What `kclock run` asks of an API's launcher. */

import type { Environment } from "../capture/backend.js";
import type { RecordOptions } from "../capture/record.js";
import { KclockError } from "../diagnostic.js";
import type { CompileOptions } from "../languages/glsl/compile.js";
import type { Argument } from "./arguments.js";

export interface RunOptions extends RecordOptions, CompileOptions {
  readonly entry?: string | undefined;
  /** How many work-groups, on up to three axes. By default, one. */
  readonly groups?: readonly number[] | undefined;
  readonly groupSize?: readonly number[] | undefined;
  /** Shared memory sized at launch, in the APIs that have it. */
  readonly sharedBytes?: number | undefined;
  /** Specialisation constants, by number or name. */
  readonly spec?: Readonly<Record<string, string | number | boolean>> | undefined;
  /** Recorded launches. Each follows a plain one, and a warm-up comes first. */
  readonly repeat?: number | undefined;
  /** A device's number, or a part of its name. */
  readonly device?: string | undefined;
  /** Each as `--arg` takes it. */
  readonly args?: readonly string[] | undefined;
  /** Buffers to write out after the last launch, by their index in `args`. */
  readonly save?: readonly { readonly index: number; readonly file: string }[] | undefined;
}

export interface Request {
  readonly file: string;
  readonly args: readonly Argument[];
  /** Both have three axes. */
  readonly grid: readonly number[];
  readonly wantedSize: readonly number[] | undefined;
  /** The kernel is loaded once under each name. A round launches each copy once, and the last copy last. */
  readonly debugNames: readonly string[];
  readonly rounds: number;
  readonly options: RunOptions;
}

/** A request that has been checked against its kernel. */
export interface Prepared {
  readonly api: string;
  /** What the kernel is called in the trace. */
  readonly name: string;
  /** Gives the buffers that are to be saved, by their argument's index. */
  launch(env: Environment): Promise<ReadonlyMap<number, Uint8Array | null>>;
}

export function isSaved({ index }: Argument, { save = [] }: RunOptions): boolean {
  return save.some((target) => target.index === index);
}

export function usage(message: string, help: string): KclockError {
  return new KclockError({ code: "usage", message, help });
}

/** Any of a kernel's names chooses it, and the first that is its alone is shown. `keyword` marks one in the source. */
export function chooseKernel<Kernel>(
  all: readonly Kernel[],
  entry: string | undefined,
  namesOf: (kernel: Kernel) => string[],
  keyword: string,
): Kernel {
  const named = (name: string) => all.filter((kernel) => namesOf(kernel).includes(name));
  const chosen = entry === undefined ? all : named(entry);
  if (chosen.length === 1) return chosen[0];
  if (all.length === 0) {
    const help = `mark one function with \`${keyword}\``;
    throw new KclockError({ code: "no-kernel", message: "the file has no kernel", help });
  }
  const problem =
    chosen.length > 1
      ? "the file has several kernels"
      : `the file has no kernel named ${JSON.stringify(entry)}`;
  const names = all.map((kernel) => namesOf(kernel).find((name) => named(name).length === 1));
  throw usage(problem, `choose one with --entry: ${names.join(", ")}`);
}
