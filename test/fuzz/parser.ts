/** What a file of `parsers/` exports. Those import the build, since tsx would make every closure slower. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../../scripts/tools.js";
import type { Random } from "./random.ts";

export interface Parser<Read = unknown> {
  /** Small and valid. `scratch` is a directory that lasts for the run. */
  seeds(scratch: string): Buffer[] | Promise<Buffer[]>;
  mutate(seed: Buffer, random: Random): Buffer;
  read(input: Buffer, scratch: string): Read | Promise<Read>;
  /** Some of what kclock does with what it has read. It refuses by a `KclockError`, or by giving false. */
  use(read: Read, random: Random): unknown;
}

export const testFile = (path: string) => join(root, "test", path);

/** Runs a tool that takes `-o`, and gives what it wrote. */
export function produce(output: string, [program, ...args]: string[]): Buffer {
  execFileSync(program, [...args, "-o", output], { stdio: "pipe" });
  return readFileSync(output);
}

export function probeOptions(random: Random) {
  return {
    probes: random.oneIn(8) ? [] : (["all"] as const),
    maxSites: random.pick([2, 64, 64]),
    timeline: random.oneIn(2),
  };
}
