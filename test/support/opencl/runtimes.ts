/** The OpenCL runtimes that tests run kernels on, through `test/inputs/programs/opencl-host.cpp`. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { conda, systemPocl } from "../../../scripts/tools.js";
import { built, describeEach, execute, missingEnvironment } from "../tools.ts";
import { lightPocl, type PoclInstallation } from "./light-pocl.ts";

export interface OpenclRuntime {
  readonly name: string;
  /** Why it cannot be used here, for `need`. */
  readonly missing: string | false;
  /** Those of the tests that use it. */
  readonly tags?: string[];
  /** Makes it the only platform of a program. */
  readonly env: Readonly<Record<string, string>>;
}

export interface Launch {
  readonly kernel: string;
  /** The length of the kernel's first argument, a buffer of `ulong` that starts as zeros. */
  readonly count: number;
  /** In work-items, for one to three dimensions. */
  readonly global?: readonly number[];
  readonly local?: readonly number[];
  /** For `clBuildProgram`. */
  readonly options?: string;
  /** The kernel's further arguments, each a `uint`. */
  readonly numbers?: readonly number[];
  /** A last argument: a buffer with this file's bytes, which are written back. Null if the file is empty. */
  readonly bufferFile?: string;
}

const missingLoader =
  !existsSync("/usr/include/CL/cl.h") && "the OpenCL loader and headers are not installed";

/** A cache of its own, so that a kernel is never judged by what an earlier run of the tests built. */
const poclCache = { POCL_CACHE_DIR: join(process.env.KCLOCK_TEST_DIR, "pocl") };

function fromConda(name: string, environment): OpenclRuntime {
  return {
    name,
    missing: missingLoader || missingEnvironment(environment),
    tags: ["full"],
    env: {
      OCL_ICD_VENDORS: join(environment.prefix, "etc/OpenCL/vendors"),
      // The host would bring in the system's C++ library first, which is too old for these runtimes.
      LD_PRELOAD: join(environment.prefix, "lib/libstdc++.so.6"),
    },
  };
}

/** The long tests take it as it is installed. Others get a light one, which is made when it is first wanted. */
function pocl({ name, missing, tags, env }: OpenclRuntime, installation: PoclInstallation): OpenclRuntime {
  const isLight = !missing && !process.env.KCLOCK_LONG_TESTS;
  return {
    name,
    missing,
    tags,
    get env() {
      return { ...env, ...poclCache, ...(isLight && { OCL_ICD_VENDORS: lightPocl(installation, env) }) };
    },
  };
}

/** It takes no SPIR-V. */
export const pocl3 = pocl(
  {
    name: "the system's PoCL",
    missing: missingLoader || (!existsSync(systemPocl) && "PoCL is not installed"),
    env: { OCL_ICD_VENDORS: systemPocl },
  },
  { prefix: "/usr", libraries: "lib/x86_64-linux-gnu" },
);
export const pocl7 = pocl(fromConda("PoCL 7.1", conda.pocl), { prefix: conda.pocl.prefix, libraries: "lib" });
export const intelCpu = fromConda("Intel's CPU runtime", conda.intel);

/** The vendor file that `check:gpu` names. */
const gpuVendor = process.env.KCLOCK_TEST_OPENCL;
export const gpu: OpenclRuntime = { name: "the GPU", missing: false, env: { OCL_ICD_VENDORS: gpuVendor } };
export const openclRuntimes = gpuVendor ? [gpu] : [pocl3, pocl7, intelCpu];

export const onEachRuntime = (tests, runtimes = openclRuntimes) => describeEach("on %s", runtimes, tests);

/** `file` is OpenCL C or SPIR-V. If the runtime refuses it, the status is 1 and `stderr` has the build log. */
export function tryKernel({ env }: OpenclRuntime, file: string, launch: Launch) {
  const { kernel, count, global = [1], local = global.map(() => 1), options = "", numbers = [] } = launch;
  const host = built("opencl-host", "-lOpenCL");
  const rest = [...numbers, ...(launch.bufferFile ? [`@${launch.bufferFile}`] : [])];
  return execute([host, file, kernel, options, count, global.join(), local.join(), ...rest], { env });
}

/** Runs a kernel, which must succeed, and gives its buffer. */
export function runKernel(runtime: OpenclRuntime, file: string, launch: Launch): bigint[] {
  const { status, stdout, stderr } = tryKernel(runtime, file, launch);
  expect(status, `${runtime.name}: ${stderr}`).toBe(0);
  return stdout.trimEnd().split("\n").map(BigInt);
}

/** The command, under one of the oddities of `odd-layer.cpp`. */
export const oddly = (oddity: string, command) => [
  ...["sh", "-c", `ODDITY=${oddity} OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@"`],
  built("odd-layer", "-shared", "-fPIC"),
  ...command,
];
