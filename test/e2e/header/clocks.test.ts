/** The header in programs that really run: on the host, and on every CPU runtime. */

import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { conda, root } from "../../../scripts/tools.js";
import {
  expectAgreement,
  expectIds,
  expectIncreasing,
  idCount,
  wordsFrom,
} from "../../support/expected/readings.ts";
import {
  compiled,
  gccFor,
  icpx,
  includeFlag,
  kernelFile,
  openmpDevice,
  program,
} from "../../support/header/compilers.ts";
import { intelCpu, openclRuntimes, pocl7, runKernel, tryKernel } from "../../support/opencl/runtimes.ts";
import { describeEach, expectTime, missingCommand, need, scratchFile, succeed } from "../../support/tools.ts";

const one = [1, 1, 1];

function expectSeconds({ tick, agreement }) {
  expect(tick[0]).toBeGreaterThan(0);
  expectTime(tick[0]).toBeLessThan(2e-6);
  expectAgreement(agreement);
}

function expectHost({ readings, ids, again, units, ...rest }) {
  expectIncreasing(readings);
  expectIds(ids, one, one);
  expectSeconds(rest);
  // A second session leaves the rate, so time does not jump.
  expectTime(again[0] >= 0 && again[0] < 0.1).toBe(true);
  const [cores, told] = [0, 1].map((half) => units.filter((_, index) => index % 2 === half));
  expect(told).toEqual(cores);
}

for (const [compiler, flag, ...tags] of [
  ["gcc", "-std=c99"],
  // That rate is for a device with no host, and must not become the host's.
  ["gcc", "-DKC_TICKS_PER_SECOND=25000000"],
  ["g++", "-xc++"],
  ["clang-15", "-O0"],
  ["clang++-22", "-xc++", "full"],
]) {
  test(`readings, ids and seconds are right on the host, from ${compiler} ${flag}`, {
    tags: ["timed", ...tags],
  }, (context) => {
    need(context, missingCommand(compiler));
    const library = compiled(
      ["gcc", includeFlag, "-shared", "-fPIC", "-fvisibility=default", kernelFile("elsewhere.c")],
      "libelsewhere.so",
    );
    const printed = wordsFrom([program([compiler, flag, kernelFile("run-host.c"), "-xnone", library])]);
    expectHost(printed);
    expect(printed.early).toEqual([NaN]);
  });
}

test.for(["aarch64", "riscv64"])(
  "readings, ids and seconds are right on %s, emulated",
  { tags: ["full", "timed"] },
  (target, context) => {
    need(context, missingCommand(gccFor(target)) || missingCommand(`qemu-${target}`));
    const built = program([gccFor(target), kernelFile("run-host.c"), kernelFile("elsewhere.c")]);
    const printed = wordsFrom([`qemu-${target}`, "-L", `/usr/${target}-linux-gnu`, built]);
    expectHost(printed);
    // CNTFRQ_EL0 needs no session.
    expect(Number.isNaN(printed.early[0])).toBe(target !== "aarch64");
  },
);

describe("OpenMP", () => {
  const sources = ["run-openmp.c", "elsewhere.c"].map(kernelFile);
  const env = { KMP_TEAMS_THREAD_LIMIT: "6", OMP_NUM_THREADS: "3" };

  function expectOpenmp(printed) {
    expectIncreasing(printed.readings);
    expectIds(printed.ids, [2, 1, 1], [3, 1, 1]);
    expectSeconds(printed);
    expect(printed).toMatchObject({ early: [NaN], hertz: [expect.toSatisfy((hertz) => hertz > 1e6), NaN] });
    // The runtime's own omp_get_wtime is right on a CPU, and is left in place.
    expectTime(Math.abs(printed.own[0])).toBeLessThan(1);
  }

  test("on LLVM's x86-64 offload device, kc_wtime agrees with the host within 1%", {
    tags: ["full", "timed"],
  }, (context) => {
    need(context, missingCommand("clang-22"));
    const printed = wordsFrom([program([...openmpDevice, ...sources])], {
      env: { ...env, OMP_TARGET_OFFLOAD: "mandatory" },
    });
    expect(printed.devices[0]).toBeGreaterThan(0n);
    expectOpenmp(printed);
  });

  test("readings, ids and seconds are right under GCC, where target regions fall back to the host", {
    tags: "timed",
  }, () => {
    expectOpenmp(wordsFrom([program(["gcc", "-fopenmp", "-foffload=disable", ...sources])], { env }));
  });

  test("`requires` may follow the header", { tags: ["full", "timed"] }, (context) => {
    need(context, missingCommand("clang-22"));
    const built = program([
      ...openmpDevice,
      "-DUNIFIED",
      kernelFile("run-openmp.c"),
      "-fopenmp-force-usm",
      sources[1],
    ]);
    expectOpenmp(wordsFrom([built], { env }));
  });

  test("the example evens out its load", { tags: ["full", "timed"] }, (context) => {
    need(context, missingCommand("clang-22"));
    const { stdout } = succeed([program([...openmpDevice, join(root, "examples/balance.c")])], {
      env: { OMP_NUM_TEAMS: "1" },
    });
    const [before, after] = [...stdout.matchAll(/([\d.]+) times the mean/g)].map((match) => Number(match[1]));
    expectTime([before > 1.5, after < 1.2], stdout).toEqual([true, true]);
  });
});

test("readings, ids and seconds are right in SYCL, through DPC++ on Intel's CPU runtime", {
  tags: ["full", "timed"],
}, (context) => {
  need(context, intelCpu.missing);
  const sycl = [icpx, "-fsycl", "-fp-model=precise"];
  const elsewhere = program([...sycl, "-DELSEWHERE", "-c", kernelFile("run-sycl.cpp")]);
  const built = program([...sycl, kernelFile("run-sycl.cpp"), elsewhere]);
  const printed = wordsFrom([built], {
    env: { ...intelCpu.env, LD_LIBRARY_PATH: join(conda.intel.prefix, "lib") },
  });
  expect(printed).toMatchObject({ aspects: [1n, 1n, 1n], early: [NaN] });
  expectIncreasing(printed.readings);
  expectIncreasing(printed.standard);
  expectIds(printed.ids, [2, 3, 2], [24, 2, 2]);
  expectSeconds(printed);
  // That runtime's clock counts nanoseconds.
  expectTime(printed.hertz[0] / 1e9).toBeCloseTo(1, 2);
});

test("a SYCL session does no harm on a device without a clock", { tags: "full" }, (context) => {
  need(context, intelCpu.missing || pocl7.missing);
  const source = scratchFile(
    "harmless.cpp",
    `#include <kclock/sycl.hpp>
     int main() {
       sycl::queue queue;
       KC_SESSION(queue);
       sycl::buffer<int> answer(1);
       queue.submit([&](sycl::handler& handler) {
         sycl::accessor out(answer, handler);
         handler.single_task([=] { out[0] = 42; });
       });
       const auto scope = sycl::ext::oneapi::experimental::clock_scope::device;
       printf("answer %d %d %f", sycl::host_accessor(answer)[0], kc_device_has_clock(queue.get_device(), scope), kc_ticks_per_second(queue));
     }`,
  );
  const env = {
    ...pocl7.env,
    LD_LIBRARY_PATH: join(conda.intel.prefix, "lib"),
    // DPC++ takes only Intel's OpenCL drivers, and these are PoCL's settings for running under it.
    POCL_CPU_VENDOR_ID_OVERRIDE: "32902",
    POCL_DRIVER_VERSION_OVERRIDE: "2023.16.7.0.21_160000",
  };
  expect(wordsFrom([program([icpx, "-fsycl", "-fp-model=precise", source])], { env }).answer).toEqual([
    42n,
    0n,
    NaN,
  ]);
});

describeEach("OpenCL C on %s", openclRuntimes, (runtime) => {
  const file = kernelFile("run-opencl.cl");
  const paths = `${includeFlag} -I${kernelFile("")}`;

  test.for(["CL1.2", "CL3.0"])("in %s, readings increase under both names, and ids are right", (version) => {
    const options = `${paths} -cl-std=${version} -Werror`;
    for (const kernel of ["readings", "standard"])
      expectIncreasing(runKernel(runtime, file, { kernel, count: 12, options }));
    const launch = {
      kernel: "ids",
      count: 48 * 6 * 4 * idCount,
      global: [48, 6, 4],
      local: [24, 2, 2],
      options,
    };
    expectIds(runKernel(runtime, file, launch), [2, 3, 2], [24, 2, 2]);
  });

  test("lane masks are right in a sub-group of over 64 lanes", () => {
    const launch = {
      kernel: "ids",
      count: 96 * idCount,
      global: [96],
      local: [96],
      options: `${paths} -cl-std=CL3.0`,
    };
    expectIds(runKernel(runtime, file, launch), one, [96, 1, 1]);
  });

  test("seconds are NaN until the build gives the rate", () => {
    const isNan = (flag) =>
      runKernel(runtime, file, { kernel: "seconds", count: 1, options: `${paths} ${flag}` })[0];
    expect(["", "-DKC_TICKS_PER_SECOND=1000000000"].map(isNan)).toEqual([1n, 0n]);
  });

  test.runIf(runtime !== intelCpu)("code written to the extension fails without the header", () => {
    const { stderr } = tryKernel(runtime, file, {
      kernel: "standard",
      count: 12,
      options: `${paths} -DWITHOUT_HEADER`,
    });
    expect(stderr).toContain("there is no cl_khr_kernel_clock");
  });
});
