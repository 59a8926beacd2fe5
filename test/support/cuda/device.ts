/** The CUDA device of end-to-end tests: a GPU under `check:gpu`, and otherwise the stand-in driver. */

import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect } from "vitest";
import { findDriver } from "../../../src/launchers/cuda/driver.ts";
import { cudaTool } from "../header/compilers.ts";
import { madeOnce } from "../run/made-once.ts";
import { execute, kclock, need, reportOf, scratchFile, succeed } from "../tools.ts";
import { launchesIn } from "../vulkan/drivers.ts";
import { cudaStandIn, missingStandIn } from "./stand-in.ts";
import { cudaHeaders, programFile } from "./toolkit.ts";

/** Where `check:gpu` wants the figures. */
export const results = process.env.KCLOCK_TEST_CUDA;
export const onGpu = Boolean(results);

/** Without the compiler, `check:gpu` must fail and not skip. */
export const needToolkit = () => beforeEach((context) => need(context, !onGpu && missingStandIn));

/** With the toolkit in reach. `standIn` has options for the stand-in, whose clock counts instructions. */
export function environment(more = {}, standIn = {}) {
  const toolkit = cudaTool("nvcc") === "nvcc" ? {} : { CUDA_HOME: join(cudaTool("nvcc"), "../..") };
  return {
    ...toolkit,
    ...(onGpu ? {} : cudaStandIn({ settings: { costs: { default: 1 } }, ...standIn }).env),
    ...more,
  };
}

/** Shown below the table of `check:gpu`. */
export function showFigure(text) {
  if (results) appendFileSync(join(results, "figures.txt"), `${text}\n`);
}

let listed: { name: string; driver: string };

export function device() {
  listed ??= JSON.parse(kclock(["devices", "--json"], { env: environment() }).stdout).devices.find(
    ({ api }) => api === "cuda",
  );
  return { ...listed, architecture: /sm_\d+/.exec(listed.driver)[0] };
}

/** Runs a compiler once for all test files. */
export const builtOnce = (name, command) =>
  madeOnce(`cuda-${name}`, (output) => succeed([...command(), "-o", output]));

export const nvcc = (...args) => [cudaTool("nvcc"), `-arch=${device().architecture}`, ...args];

/** With machine code and PTX, as nvcc makes them by default. */
export const fatbin = () =>
  builtOnce("kernels.fatbin", () => nvcc("-fatbin", "-lineinfo", programFile("kernels.cu")));

export function scene(name, image, ...numbers) {
  const driver = findDriver({ ...process.env, ...environment() });
  const program = builtOnce("scenes", () => [
    "c++",
    "-std=c++17",
    "-pthread",
    cudaHeaders(),
    programFile("scenes.cpp"),
    driver,
  ]);
  return [program, name, image, ...numbers];
}

function outcomeOf(result, trace) {
  const [report, launches] = [reportOf(trace), launchesIn(trace)];
  const warnings = report.warnings.map(({ code, message }) => `${code}: ${message}`);
  const grids = launches.map(({ grid }) => grid[0]);
  return { ...result, trace, report, launches, grids, warnings, kernel: report.kernels[0] };
}

/** Records a program, and checks that it did just what it does alone. */
export function recorded(command, options = [], { env = {}, standIn = {}, status = 0 } = {}) {
  const trace = scratchFile("trace.kct");
  const alone = execute(command, { env: environment(env, standIn) });
  expect(alone.status, alone.stdout + alone.stderr).toBe(status);
  const result = kclock(["record", "-o", trace, ...options, "--", ...command], {
    env: environment(env, standIn),
  });
  expect([result.status, result.stdout], result.stderr).toEqual([status, alone.stdout]);
  return outcomeOf(result, trace);
}

export const play = ([name, ...numbers], ...options) => recorded(scene(name, fatbin(), ...numbers), options);

/** `kclock run`, which must succeed. */
export function run(file, ...args) {
  const trace = scratchFile("trace.kct");
  const result = kclock(["run", file, "-o", trace, ...args], { env: environment() });
  expect(result.status, result.stderr).toBe(0);
  return outcomeOf(result, trace);
}

export const args = (...texts) => texts.flatMap((text) => ["--arg", text]);

/** Every launch has each of its blocks once, with all of its warps, and nothing is left over. */
export function expectWhole({ launches, report, warnings }, warps = 3) {
  for (const { grid, groups, streams, ambiguous } of launches) {
    const blocks = grid[0] * grid[1] * grid[2];
    expect({ groups, streams, ambiguous }).toEqual({
      groups: blocks,
      streams: warps * blocks,
      ambiguous: false,
    });
  }
  expect([report.skipped, warnings]).toEqual([[], []]);
  expect(report.defects).toMatchObject({ dropped: 0, unmatched: 0 });
}
