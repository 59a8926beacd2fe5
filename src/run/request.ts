/** What `kclock run` asks of an API, and the checks that are the same for all. `run.ts` has the table of them. */

import { KclockError, usage } from "../base/diagnostic.js";
import type { Environment } from "../capture/backends/backend.js";
import type { RecordOptions } from "../capture/record.js";
import type { CompileOptions } from "../languages/common/compile-options.js";
import { chooseDevice } from "../launchers/devices.js";
import type { JobBuffer, OnDevice, Results, Rounds } from "../launchers/launch.js";
import type { Launcher } from "../launchers/launcher.js";
import { type Argument, type BufferArgument, badArgument } from "./arguments.js";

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
  readonly rounds: Rounds;
  readonly options: RunOptions;
}

/** A request that has been checked against its kernel. */
export interface Prepared {
  /** What the kernel is called in the trace. */
  readonly name: string;
  /** Gives the buffers that are to be saved, at their arguments' places. */
  launch(env: Environment): Promise<Results>;
}

export type Prepare = (request: Request) => Promise<Prepared>;

/** For the job that runs the user's kernel. */
export const asProgram = (env: Environment) => ({ env, showsOutput: true, isUnlimited: true });

export async function wantedDevice(launcher: Launcher, options: RunOptions): Promise<OnDevice> {
  return options.device === undefined ? {} : { key: (await chooseDevice(launcher, options)).key };
}

export function jobBufferOf({ index, bytes }: BufferArgument, { save = [] }: RunOptions): JobBuffer {
  return { content: bytes, isWanted: save.some((target) => target.index === index) };
}

export { usage };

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

/** Checks each argument against its parameter, in an API that passes them in order. `takes` lists those in words. */
export function matchArguments<Parameter>(
  parameters: readonly Parameter[],
  args: readonly Argument[],
  takes: string,
  check: (arg: Argument, parameter: Parameter) => void,
  describeMissing: (parameter: Parameter) => string,
): void {
  for (const arg of args) {
    if (arg.index >= parameters.length)
      throw badArgument(arg, "one argument too many", `remove it; ${takes}`);
    check(arg, parameters[arg.index]);
  }
  if (args.length === parameters.length) return;
  const message = `there is no --arg for ${describeMissing(parameters[args.length])}`;
  throw new KclockError({ code: "missing-argument", message, help: `add one; ${takes}` });
}

/** The size that the user wants or the kernel demands. Messages speak of it in the API's own `words`. */
export function settleGroupSize(
  wanted: readonly number[] | undefined,
  required: readonly number[] | undefined,
  words: { readonly option: string; readonly group: string; readonly example: number },
): readonly number[] {
  const { option, group, example } = words;
  if (required && wanted && wanted.join() !== required.join()) {
    throw usage(`${option} is ${wanted}, and the kernel demands ${required}`, "leave the option out");
  }
  const size = wanted ?? required;
  if (!size)
    throw usage(`the kernel leaves its ${group} size open`, `give one, such as ${option} ${example}`);
  return size;
}
