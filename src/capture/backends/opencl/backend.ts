/** The OpenCL layer's side of a capture: how it is loaded, and what its messages about devices hold. */

import { openSync } from "node:fs";
import { basename } from "node:path";
import { includeDirectory } from "../../../base/files.js";
import { buildOptionsOf } from "../../../languages/common/compile-options.js";
import { openclDevice } from "../../../launchers/opencl/client.js";
import { loaderVariable, type OpenclFacts } from "../../../launchers/opencl/facts.js";
import { on } from "../../channel/handlers.js";
import * as messages from "../../channel/messages/opencl.js";
import { includeVariable } from "../../channel/protocol.js";
import { environmentFrom, putFirst } from "../../program/environment.js";
import { buildShim } from "../../shims/build.js";
import type { Backend, Environment, ShimDevice } from "../backend.js";
import { isSycl, syclRemedy } from "../sycl.js";
import { codeWithClock, listsClock, optionForClock } from "./clock-supply.js";
import { OpenclPrograms } from "./programs.js";
import { BufferSorter } from "./sorter.js";

let headersDescriptor: number | undefined;

/** PoCL 3.1 cannot read a quoted blank in an option, and a quote fails every build on any driver. */
function headersForDrivers(): string {
  if (!/[\s"\\]/.test(includeDirectory)) return includeDirectory;
  headersDescriptor ??= openSync(includeDirectory, "r");
  return `/proc/${process.pid}/fd/${headersDescriptor}`;
}

export const openclBackend: Backend = {
  api: "opencl",

  async attach(environment, onProgress) {
    const library = await buildShim("opencl", onProgress);
    return {
      // These would hand the driver a binary from an earlier run, which can take no probes.
      OPENCV_OPENCL_CACHE_ENABLE: environment.OPENCV_OPENCL_CACHE_ENABLE ?? "0",
      PYOPENCL_NO_CACHE: environment.PYOPENCL_NO_CACHE ?? "1",
      SYCL_CACHE_PERSISTENT: environment.SYCL_CACHE_PERSISTENT ?? "0",
      // The first layer in the list is the nearest to the driver, so the others see only the program's own calls.
      OPENCL_LAYERS: putFirst(library, environment.OPENCL_LAYERS),
      [includeVariable]: buildOptionsOf({ includeDirectories: [headersForDrivers()] }),
    };
  },

  handlers: (open) => [
    on(messages.device, ({ device }) => open(deviceOf(...factsOf(device)))),
    on(messages.clockInDevice, ({ device }) => listsClock(...factsOf(device))),
    on(messages.clockInCode, ({ device, origin, code }) => codeWithClock(origin, code, ...factsOf(device))),
    on(messages.clockInBuild, ({ device, source }) => optionForClock(source, ...factsOf(device))),
  ],

  adviceOn(libraries, { ONEAPI_DEVICE_SELECTOR: selector = "" }) {
    const has = (pattern: RegExp) => libraries.some((path) => pattern.test(basename(path)));
    const others = [
      ["Level Zero", /level_zero/, /^libze_intel_gpu/],
      ["HIP", /hip/, /^libamdhip64/],
    ] as const;
    const found = others.find(
      ([, name, driver]) => name.test(selector.replace(/![^;]*/g, "")) || (isSycl(libraries) && has(driver)),
    );
    return (
      found && `SYCL may have run its kernels on ${found[0]}, which kclock does not record: ${syclRemedy}`
    );
  },
};

function deviceOf(facts: OpenclFacts, env: Environment): ShimDevice {
  const programs = new OpenclPrograms(facts, env);
  return {
    ...openclDevice(facts, env),
    sorter: () => new BufferSorter(),
    handlers: (intake) => [
      on(messages.program, (program) => intake.load((settings) => programs.add(program, settings))),
      on(messages.kernel, (kernel) => intake.addKernel(kernel, programs.kernelOf(kernel))),
    ],
  };
}

/** The device, and the environment in which our launcher finds it as the program did, with no layer on top. */
function factsOf({ environment, libraries, ...facts }: messages.Description): [OpenclFacts, Environment] {
  const env = environmentFrom(environment, /^(OPENCL_LAYERS|OCL_ICD_DEBUG|POCL_DEBUG)$/);
  const loaded = (name: string) =>
    libraries.find((path) => path.startsWith("/") && basename(path).startsWith(name));
  // A driver may need the newer C++ library that the program brought, and Node would load the system's first.
  return [facts, { ...env, LD_PRELOAD: loaded("libstdc++.so"), [loaderVariable]: loaded("libOpenCL.so") }];
}
