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
  const [backends, errors]: [Backend[], KclockError[]] = [[], []];
  let env = given;
  for (const backend of [vulkanBackend, openclBackend].filter(
    (backend) => backend.api === (api ?? backend.api),
  )) {
    try {
      env = await backend.attach(env, onProgress);
      backends.push(backend);
    } catch (error) {
      if (!(error instanceof KclockError)) throw error;
      errors.push(error);
    }
  }
  if (backends.length === 0) throw errors[0];
  return { env, backends, failures: errors.map(({ message }) => message) };
}
