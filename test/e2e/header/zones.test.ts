/** The header's zones in real time: on host threads, on the OpenMP offload device, and in SYCL. */

import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { conda, root } from "../../../scripts/tools.js";
import { readTrace } from "../../../src/trace/reader.ts";
import {
  errorsOf,
  icpx,
  includeFlag,
  leanSycl,
  openmpDevice,
  program,
} from "../../support/header/compilers.ts";
import { codesOf, countsOf, recorded, zonesExample, zonesFile } from "../../support/header/zones.ts";
import { intelCpu } from "../../support/opencl/runtimes.ts";
import {
  execute,
  expectTime,
  kclock,
  missingCommand,
  need,
  scratch,
  scratchFile,
  succeed,
} from "../../support/tools.ts";

/** Also checks that the program prints what it does alone. */
function profile(built, env = {}) {
  const result = recorded([built], { env, flags: ["--timeline"] });
  expect(result.stdout).toBe(succeed([built], { env }).stdout);
  expect([result.report.defects, result.warnings]).toEqual([
    expect.objectContaining({ dropped: 0, unmatched: 0 }),
    [],
  ]);
  return result;
}

function expectRatio({ zoneTree }) {
  expect(zoneTree.map(({ name }) => name)).toEqual(["one", "two", "four"]);
  const [one, two, four] = zoneTree.map(({ visitNs }) => visitNs.median);
  for (const ratio of [two / one / 2, four / one / 4])
    expectTime(Math.abs(ratio - 1), `${[one, two, four]}`).toBeLessThan(0.05);
}

for (const compiler of [
  ["gcc", "-std=c99", "-pedantic"],
  ["g++", "-xc++", "-std=c++11"],
  ["clang-15", "-std=c11", "-O0"],
  ["clang++-22", "-xc++", "-O3"],
]) {
  const tags = compiler[0].endsWith("22") ? ["full", "timed"] : "timed";
  test(`zones of 1 : 2 : 4 measure so on host threads, from ${compiler.join(" ")}`, { tags }, (context) => {
    need(context, missingCommand(compiler[0]));
    const { ratio } = profile(program([...compiler, "-Wshadow", "-pthread", zonesFile("threads.c")])).kernels;
    expect(ratio).toMatchObject({ api: "host", groups: 100 });
    expectRatio(ratio);
  });
}

test("launches that KC_LAUNCH ends are exported on the host's time base", { tags: "timed" }, () => {
  const { trace } = recorded([program(["gcc", "-pthread", zonesExample("primes.c")])]);
  const { stdout } = kclock(["export", trace, "--format", "csv", "-o", "-"]);
  const [head, first] = stdout.split("\n").map((line) => line.split(","));
  expectTime(first[head.indexOf("time_base")]).toBe("host");
});

describe("OpenMP", () => {
  const env = { KMP_TEAMS_THREAD_LIMIT: "6", OMP_TARGET_OFFLOAD: "mandatory" };

  test("1 : 2 : 4 on LLVM's x86-64 device, whose launches are inferred, beside the host's zones", {
    tags: ["full", "timed"],
  }, (context) => {
    need(context, missingCommand("clang-22"));
    const { ratio, teams, report } = profile(program([...openmpDevice, zonesFile("openmp.c")]), env).kernels;
    expect(ratio).toMatchObject({ api: "openmp", launches: 1, groups: 100 });
    expectRatio(ratio);
    expect([teams.launches, teams.groups, countsOf(teams)]).toEqual([3, 6, { loose: 6 }]);
    expect([
      codesOf(ratio).includes("launches-inferred"),
      codesOf(teams).includes("launches-inferred"),
    ]).toEqual([false, true]);
    expect(report.api).toBe("host");
  });

  test("zones of 1 : 2 : 4 measure so under GCC, where target regions fall back to the host", {
    tags: "timed",
  }, () => {
    const { ratio } = profile(
      program(["gcc", "-fopenmp", "-foffload=disable", zonesFile("openmp.c")]),
    ).kernels;
    expect(ratio).toMatchObject({ api: "host", groups: 100 });
    expectRatio(ratio);
  });

  test("a device outlasts the plug-in that opened it", { tags: "full" }, (context) => {
    need(context, missingCommand("clang-22"));
    const source = zonesFile("plug-in.c");
    const plugIn = program([...openmpDevice, "-shared", "-fPIC", source]);
    const { kernels, warnings } = recorded([program([...openmpDevice, "-DPROGRAM", source]), plugIn], {
      env,
    });
    expect([kernels.after.launches, warnings]).toEqual([3, []]);
  });

  test("the example's median row takes over three times as long as its shortest", {
    tags: ["full", "timed"],
  }, (context) => {
    need(context, missingCommand("clang-22"));
    const { rows } = profile(program([...openmpDevice, zonesExample("rows.c")]), env).kernels;
    expect(rows).toMatchObject({ api: "openmp", launches: 3, grid: [1024, 1, 1] });
    expectTime(rows.groupNs.median).toBeGreaterThan(3 * rows.groupNs.min);
  });
});

describe("SYCL that records itself, through DPC++ on Intel's CPU runtime", { tags: "full" }, () => {
  const env = { ...intelCpu.env, LD_LIBRARY_PATH: join(conda.intel.prefix, "lib") };
  const build = (...rest) => program([icpx, "-fsycl", "-fp-model=precise", ...leanSycl, ...rest]);
  let built: string;
  beforeEach((context) => need(context, intelCpu.missing));

  test("1 : 2 : 4 without an nd_item; a 3-D grid whose first lanes return; and each kernel counted once", {
    tags: "timed",
  }, () => {
    built ??= build("-DKC_SELF_RECORDING", zonesFile("sycl.cpp"));
    const { report, kernels } = profile(built, env);
    const { ratio, lanes, early } = kernels;
    expectRatio(ratio);
    const streams = 2 * 24 * 4;
    expect(lanes).toMatchObject({ launches: 2, grid: [4, 3, 2], groups: 48, streams });
    expect(countsOf(lanes)).toEqual({
      barrier: streams,
      fifth: streams,
      cheap: streams,
      dear: streams,
      rest: streams,
      late: 20 * streams,
    });
    expect(early.launches).toBe(1);
    expect(report.kernels.map(({ api, name }) => `${api} ${name}`).sort()).toEqual([
      "opencl Unmarked",
      "sycl early",
      "sycl lanes",
      "sycl ratio",
    ]);
    expect(report.skipped).toEqual([]);
  });

  test("compiled ahead of time, a kernel with KC_KERNEL records itself, and one without is told what to do", () => {
    const { report } = profile(build("-fsycl-targets=spir64_x86_64", zonesFile("sycl.cpp")), env);
    expect(report.kernels.map(({ api, name }) => `${api} ${name}`).sort()).toEqual([
      "sycl early",
      "sycl lanes",
      "sycl ratio",
    ]);
    expect(report.skipped).toMatchObject([
      {
        kernel: "Unmarked",
        reason: expect.stringMatching(/ahead of time.*-fsycl-targets=spir64 .*KC_KERNEL/),
      },
    ]);
  });

  test.for(["-fsycl-targets=spir64_gen", "-DKC_SELF_RECORDING"])(
    "with %s, a zone without KC_KERNEL is an error that names it",
    (flag) => {
      const compiler = [icpx, "-fsycl", "-fsycl-device-only", "-O2", includeFlag, ...leanSycl, flag];
      expect(errorsOf([...compiler, zonesExample("orbits.cpp")])).toContain("kc_zones_need_KC_KERNEL");
    },
  );
});

describe("SYCL on other back ends", () => {
  let result: ReturnType<typeof recorded>;
  const record = () => (result ??= recorded([program(["cc", zonesFile("sycl-devices.c")])]));

  test("a session whose kernels have only markers says how to record them", () => {
    expect(record().report.warnings).toMatchObject([
      { code: "session-failed", message: expect.stringMatching(/on Arc.*'opencl:\*'.*-DKC_SELF_RECORDING/) },
    ]);
  });

  test("kernels for a CPU without SPIR-V number their own work-groups", () => {
    const launch = [...readTrace(record().trace)].find(({ type }) => type === "launch");
    expect(launch.kernel.traits.numbersOwnGroups).toBe(true);
    expect(record().kernels.rows).toMatchObject({ api: "sycl", groups: 3 });
  });
});

test("`npm start` profiles the host where there is no driver", () => {
  const nothing = "/no/such/driver.json";
  const env = { VK_ICD_FILENAMES: nothing, VK_DRIVER_FILES: nothing };
  const { stdout, stderr } = succeed([process.execPath, join(root, "scripts/start.js")], {
    env,
    cwd: scratch(),
  });
  expect(stdout).toBe("564163 primes below 8388608\n");
  expect(stderr).toMatch(/no Vulkan device.*sieve.*strike +128 .*0 records dropped/s);
});

describe("CMake", { tags: "full" }, () => {
  const configure = (source, build) => [
    "cmake",
    "-S",
    source,
    "-B",
    build,
    kclock(["flags", "--cmake"]).stdout.trim(),
  ];
  beforeEach((context) => need(context, missingCommand("cmake")));

  test("builds the host example with find_package(kclock)", () => {
    const build = scratch();
    succeed(configure(join(root, "examples/zones"), build));
    succeed(["cmake", "--build", build]);
    const { sieve } = recorded([join(build, "primes")]).kernels;
    expect(countsOf(sieve)).toEqual({ clear: 128, strike: 128, count: 128 });
  });

  test("refuses to stand in for a later version", () => {
    const project =
      "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\nfind_package(kclock 99 REQUIRED)\n";
    const { status, stderr } = execute(
      configure(join(scratchFile("CMakeLists.txt", project), ".."), scratch()),
    );
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/compatible\s+with\s+requested\s+version\s+"99"/),
    ]);
  });
});
