/** `--clock-only`: OpenCL programs get `cl_khr_kernel_clock` where their driver lacks it, and nothing is recorded. */

import type { Note } from "../trace/schema.js";
import type { Environment, OnProgress } from "./backends/backend.js";
import { attachShims } from "./backends/registry.js";
import { socketVariable } from "./channel/protocol.js";
import { serveShims } from "./channel/server.js";
import { supplyingClock } from "./program/environment.js";
import { inheritance } from "./program/inheritance.js";
import { checkCommand, type Ending, startProgram } from "./program/program.js";

export interface ClockOptions {
  /** The program's environment. By default, this process's. */
  readonly env?: Environment | undefined;
  readonly onProgress?: OnProgress | undefined;
}

/** `work` starts something in the environment that it is given, where a source that needs the clock gets it. */
export async function withClockSupplied<T>(options: ClockOptions, work: (env: Environment) => Promise<T>) {
  const { env, backends } = await attachShims(options.env ?? process.env, "opencl", options.onProgress);
  const warnings: string[] = [];
  const recording = { stop: undefined, addNote: ({ message }: Note) => warnings.push(message) };
  const service = { backends, recording, connect: () => undefined };
  const result = await serveShims(service, (socketPath) => work({ ...env, [socketVariable]: socketPath }));
  return { result, warnings };
}

/** The program inherits the standard streams, as under `record`. */
export async function runWithClock(
  command: readonly string[],
  options: ClockOptions = {},
): Promise<Ending & { warnings: string[] }> {
  checkCommand(command);
  const { result, warnings } = await withClockSupplied(
    { ...options, env: options.env ?? inheritance().env },
    async (env) => (await startProgram(command, supplyingClock(env, true))).ended,
  );
  return { ...result, warnings };
}
