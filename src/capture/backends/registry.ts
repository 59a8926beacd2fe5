/** Gets every API's shim ready for a program. */

import { KclockError } from "../../base/diagnostic.js";
import type { Backend, Environment, OnProgress } from "./backend.js";
import { cudaBackend } from "./cuda/backend.js";
import { headerBackend } from "./header/backend.js";
import { openclBackend } from "./opencl/backend.js";
import { vulkanBackend } from "./vulkan/backend.js";

export interface Attached {
  readonly env: Environment;
  readonly backends: readonly Backend[];
  /** Why the other APIs cannot be recorded. */
  readonly failures: readonly string[];
}

/** For one API, or for all. Few machines have the headers of every one, so it is an error only if none can be built. */
export async function attachShims(
  given: Environment,
  api: string | undefined,
  onProgress: OnProgress = () => {},
): Promise<Attached> {
  const wanted = [vulkanBackend, openclBackend, cudaBackend(), headerBackend].filter(
    (backend) => backend.api === (api ?? backend.api),
  );
  const outcomes = await Promise.allSettled(wanted.map((backend) => backend.attach(given, onProgress)));
  const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
  const fault = errors.find((error) => !(error instanceof KclockError));
  const additions = outcomes.map((outcome) => outcome.status === "fulfilled" && outcome.value);
  if (fault || (errors.length > 0 && !additions.some(Boolean))) throw fault ?? errors[0];
  return {
    env: Object.assign({}, given, ...additions),
    backends: wanted.filter((_, index) => additions[index]),
    failures: errors.map(({ message }) => message),
  };
}
