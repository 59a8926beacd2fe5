/** The table of emitters, and so `docs/features.md`, against real recordings. HIP's are in `header/amd.test.ts`. */

import { readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { conda } from "../../../scripts/tools.js";
import { editors, headers } from "../../../src/capture/emitters.ts";
import { apiOfKernel } from "../../../src/toolchains/kernel-files/kernel-file.ts";
import { cudaProgram, cudaStandIn, missingStandIn } from "../../support/cuda/stand-in.ts";
import { expectFeatures, featuresFile } from "../../support/expected/features.ts";
import { icpx, includeFlag, leanSycl, openmpDevice, program } from "../../support/header/compilers.ts";
import { intelCpu, pocl3 } from "../../support/opencl/runtimes.ts";
import { translated } from "../../support/opencl/twins.ts";
import { built, missingCommand, need, scratchFile, system } from "../../support/tools.ts";
import { systemDriver } from "../../support/vulkan/drivers.ts";

/** Zones cannot be seen to cross unless instructions take time. */
const cudaEnvironment = () => cudaStandIn({ settings: { costs: { default: 1 } } }).env;

const openclHost = (file) => {
  const options = `${includeFlag} -I${featuresFile("")}`;
  return [built("opencl-host", "-lOpenCL"), file, "features", options, 1, 1, 1];
};

/** `kclock run` must hand each kind of file to the API. A `.spv` is told by its content, which `module` has. */
function expectRuns({ runs }, api, module) {
  const files = runs.map((extension) => scratchFile(`kernel${extension}`, readFileSync(module)));
  expect(files.map((file) => [extname(file), apiOfKernel(file)])).toEqual(runs.map((kind) => [kind, api]));
}

describe("an editor does what the table says, and no more:", () => {
  test("PTX", { tags: "full" }, (context) => {
    need(context, missingStandIn);
    const source = featuresFile("features.cu");
    expectFeatures(editors.ptx, [cudaProgram(source)], cudaEnvironment());
    expectRuns(editors.ptx, "cuda", source);
  });

  test("SPIR-V for Vulkan", (context) => {
    need(context, systemDriver.missing || system.missing);
    const module = system.compile(featuresFile("features.comp"));
    const command = [built("host", "-l:libvulkan.so.1"), "each", module, 1];
    expectFeatures(editors["spirv/vulkan"], command, systemDriver.env);
    expectRuns(editors["spirv/vulkan"], "vulkan", module);
  });

  test("OpenCL C", (context) => {
    need(context, pocl3.missing);
    const source = featuresFile("features.cl");
    expectFeatures(editors["opencl-c"], openclHost(source), pocl3.env);
    expectRuns(editors["opencl-c"], "opencl", source);
  });

  test("SPIR-V for OpenCL", { tags: "full" }, (context) => {
    need(context, intelCpu.missing || missingCommand("llvm-spirv-15"));
    const module = translated(featuresFile("features.cl"), includeFlag);
    expectFeatures(editors["spirv/opencl"], openclHost(module), intelCpu.env);
    expectRuns(editors["spirv/opencl"], "opencl", module);
  });
});

describe("the header does what the table says, and no more:", () => {
  test("in CUDA", { tags: "full" }, (context) => {
    need(context, missingStandIn);
    expectFeatures(
      headers.cuda,
      [cudaProgram("-DRECORDS_ITSELF", featuresFile("features.cu"))],
      cudaEnvironment(),
    );
  });

  test("in SYCL", { tags: "full" }, (context) => {
    need(context, intelCpu.missing);
    const command = [
      program([icpx, "-fsycl", "-DKC_SELF_RECORDING", ...leanSycl, featuresFile("features.cpp")]),
    ];
    expectFeatures(headers.sycl, command, {
      ...intelCpu.env,
      LD_LIBRARY_PATH: join(conda.intel.prefix, "lib"),
    });
  });

  test("in a target region", { tags: "full" }, (context) => {
    need(context, missingCommand("clang-22"));
    const command = [program([...openmpDevice, featuresFile("features.c")])];
    expectFeatures(headers.openmp, command, { OMP_TARGET_OFFLOAD: "mandatory" });
  });

  test("on the host", () => expectFeatures(headers.host, [program(["cc", featuresFile("features.c")])]));
});
