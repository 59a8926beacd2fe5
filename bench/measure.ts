/** What the benchmarks share. */

import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/tools.js";
import type { Report } from "../src/analysis/report.js";

export interface Figure {
  readonly what: string;
  readonly measured: string;
  readonly target: string;
  readonly isMet: boolean;
}

export const cli = join(root, "dist/cli/main.js");
export const shader = (name: string) => join(root, "test/inputs/shaders", name);
const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

export function execute(file: string, ...args: (string | number)[]): string {
  const { status, stdout, stderr } = spawnSync(file, args.map(String), { encoding: "utf8" });
  if (status !== 0) throw new Error(`${file} ${args.join(" ")} failed:\n${stderr}`);
  return stdout;
}

export const node = (...args: (string | number)[]) => execute(process.execPath, ...args);
export const reportOf = (trace: string): Report => JSON.parse(node(cli, "report", "--json", trace));

/** The most memory that kclock's own process held, with its threads, while it ran this command. */
export function peakMiB(directory: string, ...args: (string | number)[]): number {
  const [hook, peak] = ["hook.cjs", "peak"].map((name) => join(directory, name));
  writeFileSync(
    hook,
    `process.on("exit", () => require("fs").writeFileSync(__dirname + "/peak", String(process.resourceUsage().maxRSS)));`,
  );
  node("-r", hook, cli, ...args);
  return Math.round(Number(readFileSync(peak, "utf8")) / 1024);
}

export function milliseconds(work: () => unknown): () => number {
  return () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  };
}

/** The median of each measurement, over rounds that take them in turn. */
export function inTurns(rounds: number, ...measurements: (() => number)[]): number[] {
  const results = Array.from({ length: rounds }, () => measurements.map((measure) => measure()));
  return measurements.map((_, index) => median(results.map((round) => round[index])));
}
