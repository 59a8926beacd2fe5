import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { noDrivers } from "../../package/support.ts";
import { cudaStandIn, missingStandIn } from "../../support/cuda/stand-in.ts";
import { cudaTool } from "../../support/header/compilers.ts";
import { pocl3 } from "../../support/opencl/runtimes.ts";
import { kclock, need, scratch, scratchFile } from "../../support/tools.ts";
import { systemDriver } from "../../support/vulkan/drivers.ts";

test("with drivers and compilers, everything can be profiled, and on which devices", {
  tags: "full",
}, (context) => {
  need(context, missingStandIn || pocl3.missing);
  const env = { ...pocl3.env, ...cudaStandIn().env, CUDA_HOME: join(cudaTool("nvcc"), "../..") };
  const { abilities } = JSON.parse(kclock(["doctor", "--json"], { env }).stdout);
  expect(abilities.flatMap(({ lacks }) => lacks)).toEqual([]);
  expect(abilities.map(({ devices }) => devices.length > 0)).toEqual([false, ...Array(6).fill(true), false]);
});

const lacksUnder = (env) =>
  Object.fromEntries(
    JSON.parse(kclock(["doctor", "--json"], { env }).stdout).abilities.map(({ what, lacks }) => [
      what,
      lacks,
    ]),
  );

test("with no tools and hidden drivers, each lack has its command, once", (context) => {
  need(
    context,
    systemDriver.missing || pocl3.missing || (!existsSync("/usr/bin/apt") && "this is no Debian"),
  );
  const nothing = "/no/such/place";
  const env = { ...noDrivers, PATH: nothing, CUDA_HOME: nothing, CXX: "", KCLOCK_CACHE_DIR: scratch() };
  const { status, stdout } = kclock(["doctor"], { env });
  expect([status, stdout.match(/^(yes|no)/gm)]).toEqual([0, Array(8).fill("no")]);
  const sudo = process.geteuid() === 0 ? "" : "sudo ";
  const install = (names) => `${sudo}apt-get update && ${sudo}apt-get install ${names}`;
  for (const [problem, command] of [
    ["session layer: there is no compiler named c++", install("g++")],
    ["vulkan layer: there is no compiler named c++", install("g++ libvulkan-dev")],
    ["the environment hides the Vulkan devices", "unset VK_DRIVER_FILES VK_ICD_FILENAMES"],
    ["the environment hides the OpenCL devices", "unset OCL_ICD_VENDORS"],
    ["GLSL needs glslang, and it is not on PATH", install("glslang-tools")],
    ["Clang's preprocessor, and it is not on PATH", install("clang")],
    ["nvcc is neither on PATH nor in CUDA_HOME", null],
  ]) {
    expect(stdout.split(command ? `${problem}\n         ${command}\n` : problem).length, problem).toBe(2);
  }
  expect(stdout).toContain("the environment hides the Vulkan devices (see above)\n");
});

test("no package is offered alone for a fault of the settings", () => {
  const lacks = lacksUnder({
    CXX: "no-such-c++",
    KCLOCK_CLANG: "no-such-clang",
    KCLOCK_CACHE_DIR: scratch(),
  });
  expect(lacks["Zones in C and C++"][0].command).toMatch(/^unset CXX/);
  expect(lacks["OpenCL C, in programs and files"].at(-1).command).toMatch(/^unset KCLOCK_CLANG/);
  expect(lacksUnder({ KCLOCK_CACHE_DIR: scratchFile("a file", "") })["Zones in C and C++"]).toEqual([
    { problem: expect.stringMatching(/is not a directory.*set KCLOCK_CACHE_DIR/), command: null },
  ]);
});

test("a loader that takes no layers is found out", (context) => {
  need(context, systemDriver.missing || pocl3.missing);
  const forgetful = scratchFile("forget.cjs", "delete process.env.OPENCL_LAYERS;");
  const lacks = lacksUnder({ ...systemDriver.env, ...pocl3.env, NODE_OPTIONS: `--require ${forgetful}` });
  expect([lacks["Vulkan programs"], lacks["OpenCL programs, and SYCL through OpenCL"]]).toEqual([
    [],
    [{ problem: expect.stringContaining("the OpenCL loader does not load kclock's layer"), command: null }],
  ]);
});
