/** `kclock run`, `instrument`, `devices` and `calibrate` for OpenCL. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { root } from "../../../scripts/tools.js";
import { probeText } from "../../../src/languages/opencl-c/clock-text.ts";
import { candidatesFor } from "../../../src/launchers/opencl/clock-source.ts";
import { Stream } from "../../../src/records/layout.ts";
import { readTrace } from "../../../src/trace/reader.ts";
import { expectHeldByMemory } from "../../support/expected/waits.ts";
import { clangFlags, compiled, machineCodeOf, missingCuda } from "../../support/header/compilers.ts";
import { intelCpu, onEachRuntime, pocl3, pocl7 } from "../../support/opencl/runtimes.ts";
import { edit, includeFlag } from "../../support/opencl/sources.ts";
import {
  expectTime,
  kclock,
  missingCommand,
  need,
  refusal,
  reportOf,
  scratchFile,
  succeed,
} from "../../support/tools.ts";

const args = (...texts) => texts.flatMap((text) => ["--arg", text]);
const scaleSource = `
kernel void scale(global float* values, float factor, local float* staged) {
  staged[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = staged[get_local_size(0) - 1 - get_local_id(0)] * factor + OFFSET;
}`;
const scale = () => scratchFile("scale.cl", scaleSource);
const scaleArgs = ["--groups", "2", "--group-size", "2", ...args("f32[4]=iota", "f32=10", "local[8]")];

function spirvOf(source) {
  const bitcode = compiled(
    [
      "clang-15",
      "-xcl",
      "--target=spir64",
      "-O2",
      "-DOFFSET=1",
      "-c",
      "-emit-llvm",
      "-Xclang",
      "-no-opaque-pointers",
      source,
    ],
    "kernel.bc",
  );
  return compiled(["llvm-spirv-15", "--spirv-max-version=1.2", bitcode], "kernel.spv");
}

function run({ env }, file, ...options) {
  const trace = scratchFile("trace.kct");
  const result = kclock(["run", file, "-o", trace, ...options], { env });
  expect(result.status, result.stderr).toBe(0);
  return { ...reportOf(trace), trace };
}

/** Each work-group's least time over all launches, which leaves out the turns of other processes. */
function leastCyclesIn(trace) {
  const least = [];
  for (const { launch, records } of readTrace(trace)) {
    if (!launch || launch.plain) continue;
    const { streams } = records;
    for (let at = 0; at < streams.length; at += streams.length / launch.streams) {
      const group = streams[at + Stream.group];
      least[group] = Math.min(least[group] ?? Infinity, streams[at + Stream.cycles]);
    }
  }
  return least;
}

function expectScaled(runtime, file, ...options) {
  const output = scratchFile("values.bin");
  const { kernels } = run(runtime, file, ...scaleArgs, "--repeat", "3", "--save", `0=${output}`, ...options);
  // Arguments are restored before every launch.
  expect([...new Float32Array(Uint8Array.from(readFileSync(output)).buffer)]).toEqual([11, 1, 31, 21]);
  expect(kernels).toMatchObject([
    { name: "scale", api: "opencl", launches: 3, groups: 6, slowdown: expect.any(Number) },
  ]);
}

onEachRuntime((runtime) => {
  test("run takes OpenCL C", () => expectScaled(runtime, scale(), "-DOFFSET=1"));

  test("run takes SPIR-V, where the driver does", (context) => {
    need(context, missingCommand("llvm-spirv-15"));
    if (runtime !== pocl3) expectScaled(runtime, spirvOf(scale()));
    else expect(refusal(["run", spirvOf(scale()), ...scaleArgs], runtime)).toContain("takes no SPIR-V");
  });

  test("devices lists the driver's claims, and calibration finds a clock by trial", {
    tags: runtime === intelCpu ? "timed" : [],
  }, () => {
    const env = { ...runtime.env, KCLOCK_CACHE_DIR: scratchFile("cache") };
    const ofOpencl = (...words) =>
      JSON.parse(kclock([...words, "--json"], { env }).stdout).devices.find(({ api }) => api === "opencl");
    const claimed = ofOpencl("devices");
    expect(claimed.clocks).toHaveLength(runtime === intelCpu ? 3 : 0);
    const [clock] = ofOpencl("calibrate", "--device", claimed.driver).clocks;
    expect(clock).toMatchObject({ scope: "device", widthBits: 64, hertzFrom: "measured", refusal: null });
    if (runtime === intelCpu) expectTime(clock.hertz / 1e9).toBeCloseTo(1, 2);
  });
});

describe("run refuses", () => {
  beforeEach((context) => need(context, pocl3.missing));
  const sized = ["-DOFFSET=1", "--group-size", "2"];

  test.for([
    [[...sized, ...args("f32[4]=0", "f32=1")], "no --arg for local float* staged"],
    [[...sized, ...args("f32[4]=0", "u32=1", "local[8]")], "wants float factor there"],
    [[...sized, ...args("u64=1", "f32=1", "local[8]")], "wants global float* values there"],
    [[...sized, ...args("f32[4]=0", "f32=1", "local[8]", "u32=1")], "one argument too many"],
    [[...sized, ...args("f32[4]=0", "f32=1", "local[2000000000]")], "local memory left"],
    [["-DOFFSET=1", ...args("f32[4]=0", "f32=1", "local[8]")], "--group-size 64"],
    [[...sized, "--entry", "scal"], "--entry: scale"],
    [scaleArgs, /scale\.cl:5:.*OFFSET/],
  ])("%j", ([options, message]) => {
    expect(refusal(["run", scale(), ...options], pocl3)).toMatch(message);
  });
});

test("a file that run is given can use the supplied clock", { tags: "full" }, (context) => {
  need(context, pocl7.missing);
  const [file, output] = [
    scratchFile("now.cl", "kernel void now(global ulong* out) { *out = clock_read_device(); }"),
    scratchFile("now.bin"),
  ];
  run(pocl7, file, "--group-size", "1", ...args("u64[1]=0"), "--save", `0=${output}`);
  expect(readFileSync(output).readBigUInt64LE()).toBeGreaterThan(0n);
});

test("the example's zones are on their lines, and its slowest work-groups have the longest rows", {
  tags: "timed",
}, (context) => {
  need(context, pocl3.missing);
  const example = join(root, "examples/rows.cl");
  const options = readFileSync(example, "utf8")
    .match(/kclock run rows\.cl (.*)/)[1]
    .replaceAll("'", "")
    .split(" ");
  const { kernels, trace } = run(pocl3, example, ...options);
  const [{ zones }] = kernels;
  expect(zones.map(({ name, file }) => [name, file]).sort()).toEqual([
    ["gather", example],
    ["reduce", example],
  ]);
  const cycles = leastCyclesIn(trace);
  const slowest = [...cycles.keys()].sort((a, b) => cycles[b] - cycles[a]).slice(0, 16);
  expectTime(slowest.map((group) => group % 16)).toEqual(Array(16).fill(0));
});

describe("instrument, with no device,", () => {
  const instrumented = (file, name, ...options) => {
    const output = scratchFile(name);
    const { status, stderr } = kclock(["instrument", file, "-o", output, "--probes", "all", ...options], {
      env: { OCL_ICD_VENDORS: "/none" },
    });
    expect(status, stderr).toBe(0);
    return output;
  };

  test("writes OpenCL C that compiles and reads the clock", { tags: "full" }, (context) => {
    need(context, missingCommand("clang-22"));
    const source = instrumented(scale(), "out.cl", "-DOFFSET=1");
    expect(
      succeed(["clang-22", "--target=spir64", "-cl-std=CL3.0", "-O2", "-S", "-emit-llvm", source, "-o", "-"])
        .stdout,
    ).toMatch(/call .*clock_read/);
  });

  test("writes SPIR-V whose clock reads are right for OpenCL", (context) => {
    need(context, missingCommand("llvm-spirv-15"));
    const { status, stdout } = kclock([
      "check",
      instrumented(spirvOf(scale()), "out.spv"),
      "--target",
      "opencl",
      "--json",
    ]);
    expect([status, JSON.parse(stdout).reads.length > 0]).toEqual([0, true]);
  });
});

test.for([
  ["ptx", "sm_90", "%clock64", "%globaltimer", "%smid"],
  ["amd", "gfx90a", "s_memtime", "s_memrealtime", "HW_REG_HW_ID"],
  ["amd", "gfx942", "s_memtime", "s_memrealtime", "XCC_ID"],
  ["amd", "gfx1100", "SHADER_CYCLES", "MSG_RTN_GET_REALTIME", "HW_ID1"],
  ["amd", "gfx1201", "SHADER_CYCLES", "MSG_RTN_GET_REALTIME", "HW_ID1, 10, 7)", "MSG_RTN_GET_SE_AID_ID"],
])(
  "the %s clock that a GPU is tried with compiles for %s",
  { tags: "full" },
  ([from, target, ...instructions], context) => {
    need(context, missingCommand("clang-22"));
    const source = candidatesFor({ extensions: "", isCpu: false }).find(
      (candidate) => candidate.from === from,
    );
    const use =
      "void use(global ulong* out) { out[0] = kclock_cycles(); out[1] = kclock_steady(); out[2] = kclock_unit(); }";
    const file = scratchFile("use.cl", probeText(source, { cycle: "sub_group", steady: "device" }, 32) + use);
    const { stdout } = succeed([
      "clang-22",
      ...clangFlags(22, "OpenCL C", target),
      "-O2",
      "-S",
      file,
      "-o",
      "-",
    ]);
    for (const instruction of instructions) expect(stdout).toContain(instruction);
  },
);

test("on NVIDIA, a probe after a barrier writes memory before it reads the clock", {
  tags: "full",
}, async (context) => {
  need(context, missingCommand("clang-22") || missingCuda("ptxas", "nvdisasm"));
  const source = candidatesFor({ extensions: "", isCpu: false }).find(({ from }) => from === "ptx");
  // Clang alone has no library.
  const builtIns = `
    #define barrier(flags) __syncthreads()
    #define get_local_id(axis) __nvvm_read_ptx_sreg_tid_x()
    #define get_local_size(axis) __nvvm_read_ptx_sreg_ntid_x()
    #define get_group_id(axis) __nvvm_read_ptx_sreg_ctaid_x()
    #define get_num_groups(axis) __nvvm_read_ptx_sreg_nctaid_x()
    #define atomic_add __sync_fetch_and_add
    #define sqrt __builtin_sqrtf\n`;
  const program = await edit(readFileSync(join(root, "test/inputs/kernels/waits.cl")), {
    options: includeFlag,
    stream: "sub_group",
    prelude: builtIns + probeText(source, { cycle: "sub_group", steady: "device" }, 32),
  });
  const flags = [...clangFlags(22, "OpenCL C", "sm_90"), "-O2", "-S", "-o", "-"];
  const { stdout: ptx } = succeed(["clang-22", ...flags, scratchFile("waits.cl", program.code)]);
  expectHeldByMemory(machineCodeOf(ptx, "sm_90"));
});
