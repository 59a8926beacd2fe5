/** Gets every API's shim ready for a program. */

import { KclockError } from "../diagnostic.js";
import type { Backend, Environment, OnProgress } from "./backend.js";
import { openclBackend } from "./opencl.js";
import { vulkanBackend } from "./vulkan.js";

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
  const wanted = [vulkanBackend, openclBackend].filter((backend) => backend.api === (api ?? backend.api));
  const outcomes = await Promise.allSettled(wanted.map((backend) => backend.attach(given, onProgress)));
  const errors = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
  const fault = errors.find((error) => !(error instanceof KclockError));
  if (fault || errors.length === wanted.length) throw fault ?? errors[0];
  return {
    env: Object.assign(
      {},
      given,
      ...outcomes.map((outcome) => outcome.status === "fulfilled" && outcome.value),
    ),
    backends: wanted.filter((_, index) => outcomes[index].status === "fulfilled"),
    failures: errors.map(({ message }) => message),
  };
}
