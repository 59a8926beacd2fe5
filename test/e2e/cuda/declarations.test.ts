/** The shim and the launcher declare the driver's API themselves. NVIDIA's header is the judge. */
// @module-tag full

import { expect, test } from "vitest";
import { jitConstants } from "../../../src/capture/backends/cuda/driver-compiler.ts";
import { readsPerSample } from "../../../src/clocks/measure.ts";
import { constants, prototypes } from "../../../src/launchers/cuda/api.ts";
import { calibrationPtx } from "../../../src/launchers/cuda/jobs.ts";
import { cudaHeaders, programFile, toolkitVersion } from "../../support/cuda/toolkit.ts";
import { compiled, cudaTool, missingCuda, nvidia } from "../../support/header/compilers.ts";
import { need, scratchFile, succeed } from "../../support/tools.ts";

/** Older headers lack the newest of the functions. */
const needHeader = (context) =>
  need(context, missingCuda("nvcc") || (toolkitVersion() < 13 && "CUDA 13 is not installed"));

test("the shim's functions, versions, constants and structures are the header's", (context) => {
  needHeader(context);
  expect(
    succeed([compiled(["c++", "-std=c++17", cudaHeaders(), programFile("declarations.cpp")])]).status,
  ).toBe(0);
});

test("the launcher's are too", (context) => {
  needHeader(context);
  const sizes = { int: 4, uint: 4, uint64: 8, size_t: 8, "void*": 8, str: 8 };
  const lines = [
    "#define __CUDA_API_VERSION_INTERNAL",
    "#include <cuda.h>",
    "#include <utility>",
    "template <typename... P> std::index_sequence<sizeof(P)...> sizesOf(CUresult (*)(P...));",
    ...Object.entries({ ...constants, ...jitConstants }).map(
      ([name, value]) => `static_assert(${name} == ${value});`,
    ),
    ...Object.entries(prototypes).map(
      ([name, types]) =>
        `std::index_sequence<${types.map((type) => sizes[type])}> of_${name} = sizesOf(${name});`,
    ),
  ];
  const source = scratchFile("launcher.cpp", lines.join("\n"));
  expect(succeed(["c++", "-std=c++17", "-fsyntax-only", cudaHeaders(), source]).stderr).toBe("");
});

test.for(nvidia)("on %s, the calibration kernel keeps every read of both clocks", (target, context) => {
  need(context, missingCuda("ptxas", "nvdisasm"));
  const cubin = compiled([
    cudaTool("ptxas"),
    `-arch=${target}`,
    scratchFile("calibrate.ptx", calibrationPtx()),
  ]);
  const listing = succeed([cudaTool("nvdisasm"), "-c", cubin]).stdout;
  for (const clock of [/SR_CLOCKLO/g, /SR_GLOBALTIMERLO/g])
    expect(listing.match(clock)).toHaveLength(readsPerSample);
});
