/** Every emitter, with the way to build and run `test/inputs/conformance` for it. */

import { join } from "node:path";
import { conda, root } from "../../scripts/tools.js";
import { missingPython, python, pythonEnvironment } from "./cuda/python.ts";
import { cudaProgram, cudaStandIn, missingStandIn } from "./cuda/stand-in.ts";
import { icpx, includeFlag, leanSycl, openmpDevice, program } from "./header/compilers.ts";
import { hipProgram, missingHip, runtimes } from "./header/hip.ts";
import { intelCpu, pocl3, pocl7 } from "./opencl/runtimes.ts";
import { built, missingCommand, scratchFile, system } from "./tools.ts";
import { newLavapipe, systemDriver } from "./vulkan/drivers.ts";

export interface Subject {
  readonly name: string;
  readonly tags?: string[];
  readonly missing: string | false;
  /** The most that its one sub-group can have here. */
  readonly lanes: number;
  readonly hasScopes: boolean;
  readonly recordsItself: boolean;
  /** `defines` are `-D` flags. */
  build(defines: string[]): { command: unknown[]; env: Record<string, string> };
}

const input = (name) => join(root, "test/inputs/conformance", name);
const wraps = (defines) => defines.includes("-DWRAP");
const lanesIn = (defines) => /-DLANES=(\d+)/.exec(defines.join(" "))[1];

const edited = { tags: ["full"], lanes: 4, hasScopes: true, recordsItself: false };
const selfRecorded = { ...edited, lanes: 1, recordsItself: true };

const vulkan = (driver): Subject => ({
  ...edited,
  name: `GLSL on ${driver.name}`,
  tags: driver.tags,
  missing: driver.missing || system.missing,
  hasScopes: false,
  build(defines) {
    const module = system.compile(input("kernel.comp"), ...defines);
    const clock = wraps(defines) ? ["env", `LD_PRELOAD=${built("wrapping-clock", "-shared", "-fPIC")}`] : [];
    return { command: [...clock, built("host", "-l:libvulkan.so.1"), "each", module, 1], env: driver.env };
  },
});

const openclC = (runtime): Subject => ({
  ...edited,
  name: `OpenCL C on ${runtime.name}`,
  tags: runtime.tags,
  missing: runtime.missing,
  build(defines) {
    const [options, lanes] = [[includeFlag, `-I${input("")}`, ...defines].join(" "), lanesIn(defines)];
    const command = [built("opencl-host", "-lOpenCL"), input("kernel.cl"), "cases", options, 1, lanes, lanes];
    return { command, env: runtime.env };
  },
});

const cuda = (name, ...flags): Subject => ({
  ...edited,
  name,
  missing: missingStandIn,
  recordsItself: flags.includes("-DRECORDS_ITSELF"),
  build: (defines) => ({
    command: [cudaProgram(...flags, ...defines, input("kernel.cu"))],
    env: cudaStandIn({ settings: { costs: { default: 1 } } }).env,
  }),
});

const inPython = (name, file): Subject => ({
  ...edited,
  name,
  missing: missingPython,
  build: (defines) => ({
    command: [python, input(file), ...defines],
    env: { ...cudaStandIn({ settings: { costs: { default: 1 } } }).env, ...pythonEnvironment() },
  }),
});

const sycl = (name, ...flags): Subject => ({
  ...edited,
  name,
  missing: intelCpu.missing,
  recordsItself: flags.includes("-DRECORDS_ITSELF"),
  build: (defines) => ({
    command: [program([icpx, "-fsycl", ...leanSycl, ...flags, ...defines, input("kernel.cpp")])],
    env: { ...intelCpu.env, LD_LIBRARY_PATH: join(conda.intel.prefix, "lib") },
  }),
});

export const subjects: Subject[] = [
  ...[systemDriver, newLavapipe].map(vulkan),
  ...[pocl3, pocl7, intelCpu].map(openclC),
  cuda("CUDA"),
  cuda("CUDA with no helper inlined", "-DHELPER=__device__ __noinline__"),
  { ...inPython("Triton", "with_triton.py"), lanes: 1 },
  { ...inPython("Numba", "with_numba.py"), hasScopes: false },
  sycl("SYCL"),
  cuda("CUDA with KC_KERNEL", "-DRECORDS_ITSELF"),
  sycl("SYCL with KC_KERNEL", "-DRECORDS_ITSELF"),
  sycl("SYCL that records itself", "-DRECORDS_ITSELF", "-DKC_SELF_RECORDING"),
  {
    ...selfRecorded,
    name: "HIP",
    missing: missingHip(),
    build(defines) {
      const text = `${wraps(defines) ? "#define WRAP" : ""}\n#include "${input("kernel.hip")}"\n`;
      return { command: [hipProgram(scratchFile("kernel.hip", text))], ...runtimes("", "25000", "25e6") };
    },
  },
  {
    ...selfRecorded,
    name: "an OpenMP target region",
    missing: missingCommand("clang-22"),
    build: (defines) => ({
      command: [program([...openmpDevice, ...defines, input("kernel.c")])],
      env: { OMP_TARGET_OFFLOAD: "mandatory" },
    }),
  },
  {
    ...selfRecorded,
    name: "a host thread",
    tags: [],
    missing: false,
    build: (defines) => ({ command: [program(["cc", ...defines, input("kernel.c")])], env: {} }),
  },
];
