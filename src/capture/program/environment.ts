/** The environments of programs and of our launchers. */

import { delimiter } from "node:path";
import type { Environment } from "../backends/backend.js";

export function putFirst(item: string, list = ""): string {
  return [item, ...list.split(delimiter).filter((other) => other && other !== item)].join(delimiter);
}

/** A program's environment, as a launcher needs it: the same driver, with nothing on top. */
export function environmentFrom(assignments: readonly string[], unwanted: RegExp): Environment {
  const pairs = assignments.map((assignment) => assignment.split(/=(.*)/s, 2));
  return Object.fromEntries(
    pairs.filter(([name]) => !unwanted.test(name) && name !== "LD_PRELOAD" && name !== "NODE_OPTIONS"),
  );
}

export const supplyVariable = "KCLOCK_SUPPLY_CLOCK";

/** That of a program which is offered `cl_khr_kernel_clock` always, or only where it needs it. */
export const supplyingClock = (env: Environment, isAlways = false): Environment => ({
  ...env,
  [supplyVariable]: isAlways ? "1" : undefined,
});
