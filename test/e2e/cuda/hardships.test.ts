/** The CUDA shim at the edges of the driver's specification, and in a process that is short of something. */
// @module-tag full

import { readFileSync } from "node:fs";
import { beforeEach, describe, expect, test } from "vitest";
import { builtOnce, environment, fatbin, needToolkit, nvcc, onGpu } from "../../support/cuda/device.ts";
import { cudaProgram, cudaStandIn, driverFlags } from "../../support/cuda/stand-in.ts";
import { programFile } from "../../support/cuda/toolkit.ts";
import { cudaTool } from "../../support/header/compilers.ts";
import { recorded, zonesFile } from "../../support/header/zones.ts";
import { kclock, reportOf, scratchFile } from "../../support/tools.ts";
import { launchesIn } from "../../support/vulkan/drivers.ts";

needToolkit();
beforeEach((context) => context.skip(onGpu, "these read the stand-in's log of calls"));

/** No call may have failed, be it the program's or the shim's, but those that `excused` matches. */
function play(scene, { image = fatbin(), options = [], env = {}, excused = /^$/, ...settings } = {}) {
  const program = builtOnce("hardships", () => ["c++", programFile("hardships.cpp"), ...driverFlags()]);
  const [standIn, trace] = [cudaStandIn(settings), scratchFile("trace.kct")];
  const { status, stdout, stderr } = kclock(
    ["record", "-o", trace, ...options, "--", program, scene, image],
    {
      env: environment({ ...standIn.env, ...env }),
    },
  );
  expect(status, stdout + stderr).toBe(0);
  const calls = standIn.calls();
  expect(calls.filter(({ error }) => error && error !== "NOT_READY" && !excused.test(error))).toEqual([]);
  const { skipped, warnings, kernels } = reportOf(trace);
  return {
    stdout,
    calls: calls.map(({ call }) => call),
    warps: launchesIn(trace).map(({ streams }) => streams),
    skipped: skipped.map(({ kernel, reason }) => `${kernel}: ${reason}`),
    warnings: warnings.map(({ code }) => code),
    kernels,
  };
}

const saying = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

describe("lifetimes", () => {
  test("a green context is left alone once it is destroyed, and so is the primary one that ends with it", () => {
    expect(play("green")).toMatchObject({
      stdout: "3\n",
      warps: [6],
      skipped: saying(/^tally: it runs in a green context/),
      warnings: [],
    });
  });

  test("a handle from a destroyed context is not taken for its old function", () => {
    const outcome = play("reborn", { reusesHandles: true });
    expect(outcome).toMatchObject({ warps: [6], kernels: [{ name: "tally" }], warnings: [] });
  });

  test("an exit from within the shim, as by a signal handler, does not wait for the shim's locks", () => {
    expect(play("interrupted")).toMatchObject({ stdout: "", warps: [] });
  });

  test("a launch from an exit handler is recorded", () => {
    expect(play("farewell")).toMatchObject({ warps: [6, 9], warnings: [] });
  });
});

// Were each launch to wait, this would outlast the limit on a command.
test("a program whose work holds back the shim's copies is kept waiting only once", () => {
  const outcome = play("gated", { options: ["--buffer", "2K", "-k", "tally"], copiesQueueUp: true });
  expect(outcome).toMatchObject({ warps: [3, 15], warnings: [] });
});

test("the nodes of a graph that run in another context are skipped for that reason", () => {
  expect(play("spanning")).toMatchObject({
    warps: [9],
    skipped: saying(/^rounds: .*another context/, /^tally: .*another context/),
  });
});

test("a module knows its buffer before its first launch, whose idle probes another stream may turn on", () => {
  const { calls } = play("idle", { options: ["--profile-from-start", "off"] });
  const sinceLink = calls.slice(calls.indexOf("cuModuleGetGlobal_v2"), calls.indexOf("cuLaunchKernel"));
  const linkWords = 8;
  expect(sinceLink.filter((call) => call === "cuMemsetD32Async")).toHaveLength(linkWords);
});

describe("the program goes on in a process that", () => {
  test("may start no thread", () => {
    expect(play("threadless")).toMatchObject({
      stdout: "0\n1\n",
      skipped: saying(/^tally: .*memory or thread/),
    });
  });

  test("has no memory for a copy of its module", () => {
    const ptx = builtOnce("kernels.ptx", () => nvcc("-ptx", programFile("kernels.cu")));
    const image = scratchFile("large.ptx", `${readFileSync(ptx, "utf8")}// ${"x".repeat(2 ** 20)}\n`);
    expect(play("starved", { image })).toMatchObject({
      warps: [6],
      skipped: saying(/^rounds: .*memory or thread/),
    });
  });
});

describe("PTX that is newer than the driver", () => {
  const older = { newestPtx: 8, excused: /^UNSUPPORTED_PTX_VERSION$/ };

  test("is assembled by the ptxas at hand", () => {
    const outcome = play("idle", { ...older, env: { TRITON_PTXAS_PATH: cudaTool("ptxas") } });
    expect(outcome).toMatchObject({ stdout: "1\n", warps: [3], skipped: [], warnings: [] });
  });

  test("runs as it is without one, and the report says where to put it", () => {
    const outcome = play("idle", { ...older, env: { PATH: "", CUDA_HOME: "/nowhere" } });
    expect(outcome).toMatchObject({ stdout: "1\n", skipped: saying(/UNSUPPORTED_PTX_VERSION.*ptxas.*PATH/) });
  });
});

test("a session that starts the runtime is drained before that ends, and later ones leave a capture whole", () => {
  const { stdout, kernels, warnings } = recorded([cudaProgram(zonesFile("first-call.cu"))], {
    flags: ["--buffer", "64K"],
    env: cudaStandIn({ devices: 2 }).env,
  });
  expect([stdout, kernels.marked?.groups, warnings]).toEqual(["error 0\n", 3, []]);
});
