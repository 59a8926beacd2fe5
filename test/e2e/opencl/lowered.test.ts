/** Lowered modules, really run: on the OpenCL runtimes, on this processor, and under QEMU. */
// @module-tag full

import { beforeEach, describe, expect, test } from "vitest";
import { conda } from "../../../scripts/tools.js";
import {
  clangIr,
  dpcpp,
  expectIncreasing,
  llvmVersions,
  lowered,
  missingLlvm,
  produce,
  spirv,
  spirvFromLlc,
  spirvWithImports,
  testModule,
} from "../../support/header/lowering.ts";
import { intelCpu, pocl7, runKernel, tryKernel } from "../../support/opencl/runtimes.ts";
import { missingCommand, missingEnvironment, need, succeed } from "../../support/tools.ts";

beforeEach((context) => need(context, missingLlvm || spirv.missing));

describe.for([pocl7, intelCpu])("on $name", (runtime) => {
  beforeEach((context) => need(context, runtime.missing));

  const steps = 1000;
  const launch = { kernel: "readings", count: 13, numbers: [steps] };
  const readingsIr = (version, triple) =>
    clangIr(version, testModule("readings.cl"), `--target=${triple}`, "-cl-std=CL2.0", "-O1");

  function expectReadings(file) {
    const values = runKernel(runtime, file, launch);
    expect(values.pop()).toBe(BigInt(12 * steps));
    expectIncreasing(values);
  }

  test("a module with OpReadClockKHR is refused, and runs once it is lowered", () => {
    const original = spirvFromLlc(readingsIr(22, "spirv64"));
    expect(spirv.disassemble(original)).toContain("OpReadClockKHR");
    expect(tryKernel(runtime, original, launch)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/Cannot find symbol \w+clock_read|unsupported capability 5055/),
    });
    expectReadings(lowered(original, "opencl-cpu"));
  });

  test("imported clocks run", () => {
    expectReadings(lowered(spirvWithImports(readingsIr(15, "spir64")), "opencl-cpu"));
  });

  test("LLVM IR runs, through the translator", () => {
    const ir = lowered(readingsIr(15, "spir64"), "opencl-cpu");
    expectReadings(spirvWithImports(ir, "--spirv-allow-unknown-intrinsics"));
  });

  test("a parameter serves as the scope", () => {
    const module = lowered(spirvFromLlc(lowered(testModule("spellings.ll"), "opencl")), "opencl-cpu");
    expectIncreasing(runKernel(runtime, module, { kernel: "spellings", count: 3, numbers: [2] }));
  });
});

test("DPC++'s module, with debug information, runs on Intel's runtime once it is lowered", (context) => {
  need(context, intelCpu.missing || missingEnvironment(conda.intel));
  const original = dpcpp(testModule("sycl-clock.cpp"), "spirv", "-O2", "-g");
  const launch = { kernel: "_ZTS8readings", count: 3 };
  expect(tryKernel(intelCpu, original, launch).status).toBe(1);
  expectIncreasing(runKernel(intelCpu, lowered(original, "opencl-cpu"), launch));
});

describe.for([
  { target: "x86_64", linker: "cc", emulator: [], flags: [] },
  { target: "aarch64", linker: "aarch64-linux-gnu-gcc", emulator: ["qemu-aarch64"], flags: [] },
  {
    target: "riscv64",
    linker: "riscv64-linux-gnu-gcc",
    emulator: ["qemu-riscv64"],
    flags: ["-march=rv64gc"],
  },
])("on $target", ({ target, linker, emulator, flags }) => {
  test.for(llvmVersions)("the readings of a C program from Clang %i increase at -O3", (version, context) => {
    need(context, [linker, ...emulator].map(missingCommand).find(Boolean));
    const machine = [`--target=${target}-linux-gnu`, ...flags, "-O3"];
    const unoptimised = ["-g", "-w", "-Xclang", "-disable-llvm-passes"];
    const ir = lowered(clangIr(version, testModule("readings.c"), ...machine, ...unoptimised), target);
    // The system's linkers do not know all the debug relocations that Clang 22 writes for RISC-V.
    const stripped = produce("plain.ll", [`opt-${version}`, "-S", "--strip-debug", ir]);
    const object = produce("readings.o", [`clang-${version}`, ...machine, "-c", stripped]);
    const program = produce("readings", [linker, "-static", object]);
    const readings = succeed([...emulator, program])
      .stdout.trimEnd()
      .split("\n")
      .map(BigInt);
    expect(readings).toHaveLength(9);
    expectIncreasing(readings);
  });
});
