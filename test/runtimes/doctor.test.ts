import { join } from "node:path";
import { expect, test } from "vitest";
import { cudaTool } from "../support/compilers.ts";
import { cudaStandIn, missingStandIn } from "../support/cuda.ts";
import { pocl3 } from "../support/opencl.ts";
import { kclock, need, scratch } from "../support/tools.ts";

test("with drivers and compilers, everything can be profiled, and on which devices", (context) => {
  need(context, missingStandIn || pocl3.missing);
  const env = { ...pocl3.env, ...cudaStandIn().env, CUDA_HOME: join(cudaTool("nvcc"), "../..") };
  const { abilities } = JSON.parse(kclock(["doctor", "--json"], { env }).stdout);
  expect(abilities.flatMap(({ lacks }) => lacks)).toEqual([]);
  expect(abilities.map(({ devices }) => devices.length > 0)).toEqual([false, ...Array(6).fill(true), false]);
});

test("on a machine with nothing, each lack has its command", () => {
  const nothing = "/no/such/place";
  const drivers = {
    VK_ICD_FILENAMES: nothing,
    VK_DRIVER_FILES: nothing,
    OCL_ICD_VENDORS: nothing,
    CUDA_VISIBLE_DEVICES: "",
  };
  const env = { ...drivers, PATH: nothing, CUDA_HOME: nothing, KCLOCK_CACHE_DIR: scratch() };
  const { status, stdout } = kclock(["doctor"], { env });
  expect([status, stdout.match(/^(yes|no)/gm)]).toEqual([0, Array(8).fill("no")]);
  for (const [problem, packages] of [
    ["there is no compiler named c++", "g++"],
    ["there is no Vulkan device", "mesa-vulkan-drivers"],
    ["there is no OpenCL device", "pocl-opencl-icd"],
    ["GLSL needs glslang, and it is not on PATH", "glslang-tools"],
    ["Clang's preprocessor, and it is not on PATH", "clang"],
    ["nvcc is neither on PATH nor in CUDA_HOME", "nvidia-cuda-toolkit"],
  ]) {
    expect(stdout).toContain(`${problem}\n         sudo apt-get install ${packages}\n`);
  }
});
